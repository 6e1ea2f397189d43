"""Learning profiles in the background, when a page needs more of them than it can wait for."""

from collections.abc import Sequence

from django.db import transaction

from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from judging.learning import profiles
from judging.learning.models import Learning, Profile, learning_of
from judging.studies.models import Study, Topic
from retrieval.indexes.store import fingerprint
from retrieval.search.refining.profiles import learnable
from retrieval.search.services import Opened


def queue_learning(topics: Sequence[Topic], scope: str) -> Job:
    """A job that has failed on these very labels is not queued again, or an open page would never stop."""
    state = [(topic.stamp, learning_of(topic.study).method) for topic in topics]
    key, (first, *others) = f"profiles:{scope}:{fingerprint(state)}", [topic.pk for topic in topics]
    if job := Job.objects.filter(scope=scope, key=key).exclude(state=JobState.DONE).last():
        return job
    params = {"topic_id": first, "others": others}
    return enqueue(learn, "Learn from the labels", params, queue="bulk", scope=scope, key=key)


def learn(work: Work, topic_id: int, others: Sequence[int] = ()) -> None:
    topics = Topic.objects.select_related("study__collection").filter(pk__in=[topic_id, *others])
    opened: dict[Study, Opened] = {}
    for done, topic in enumerate(topics, 1):
        if (study := topic.study) not in opened:
            opened[study] = profiles.open_study(work, study, learning_of(study).method)
        profiles.update(opened[study], profiles.examples_of(topic))
        work.progress(done, len(topics))


@transaction.atomic
def change_learning(study: Study, method: str, shared: bool) -> None:
    start = learnable(method)
    start.check()
    Learning.objects.update_or_create(study=study, defaults={"method": str(start), "shared": shared})
    Profile.objects.filter(topic__study=study).update(topic_revision=None)
