"""Keeping profiles up to date. The supervisor loads this, so it imports nothing heavy."""

from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from judging.learning.models import Learning
from judging.runs.residuals import Residual
from judging.studies.models import Kind, Study, Topic

DEBOUNCE_SECONDS = 4


def follow(topic: Topic) -> None:
    """Changes that come while the job waits share it."""
    taught = topic.items.filter(label=True).exists() or topic.profiles.exists()
    if (
        taught
        and topic.study.kind == Kind.RELEVANCE
        and not Residual.objects.filter(pk=topic.study_id).exists()
    ):
        title, key = f"Learn the profile of {topic}", f"profile:{topic.pk}"
        enqueue(learn, title, {"topic_id": topic.pk}, queue="bulk", key=key, delay=DEBOUNCE_SECONDS)


def learn(work: Work, topic_id: int) -> None:
    from judging.learning import profiles

    if topic := Topic.objects.select_related("study__collection").filter(pk=topic_id).first():
        opened = profiles.open_study(work, topic.study, learning_of(topic.study).method)
        profiles.update(work, opened, profiles.examples_of(topic))


def learning_of(study: Study) -> Learning:
    return Learning.objects.filter(study=study).first() or Learning(study=study)


@transaction.atomic
def change_learning(study: Study, method: str, shared: bool, user: User) -> None:
    from retrieval.indexes.services import ensure_indexes
    from retrieval.search.refining.profiles import learnable

    start = learnable(method)
    ensure_indexes(study.collection, start, user)
    Learning.objects.update_or_create(study=study, defaults={"method": str(start), "shared": shared})
    for topic in study.topics.all():
        follow(topic)
