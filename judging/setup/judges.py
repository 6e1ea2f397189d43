"""Setting a judge's work aside, and counting it again. Nothing is deleted."""

from django.contrib.auth.models import User
from django.db import transaction

from judging.judgments import labels, queue
from judging.judgments.models import Judgment
from judging.setup import copies
from judging.studies.locks import lock
from judging.studies.models import Judge, Study
from judging.studies.revisions import raise_revision


def person(study: Study, user: User) -> Judge:
    return study.judges.get_or_create(user=user)[0]


@transaction.atomic
def switch(judge: Judge, **switches: bool) -> None:
    """Takes `counts` or `rulings_count`. Images return to the queue, or leave it, as their labels change."""
    lock(study := judge.study)
    Judge.objects.filter(pk=judge.pk).update(**switches)
    judge.refresh_from_db(fields=list(switches))
    work = Judgment.objects.filter(origin=judge.origin)
    if judge.user:
        work = work.filter(assessor=judge.user)
    for topic in study.topics.all():
        raise_revision(topic.pk)
        if items := set(work.filter(item__topic=topic).values_list("item", flat=True)):
            labels.relabel_items(list(items), labels.Rules.of(topic.pk))
            queue.recall_needless(topic)
            copies.follow_labels(topic)
    if judge.user and not judge.counts:
        queue.release(judge.user, study)
