"""Setting a judge's work aside, and counting it again. Nothing is deleted."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from judging.judgments import queue
from judging.runs import updates
from judging.studies.locks import lock
from judging.studies.models import GroundTruth, Judge, Study


def person(study: Study, user: User) -> Judge:
    return study.judges.get_or_create(user=user)[0]


@transaction.atomic
def switch(judge: Judge, **switches: bool) -> None:
    """Takes `counts` or `rulings_count`. Images return to the queue, or leave it, as their labels change."""
    lock(study := judge.study)
    if not Judge.objects.filter(pk=judge.pk, arrival="").update(**switches):
        raise InputError(f"“{judge}” is still being imported.")
    judge.refresh_from_db(fields=list(switches))
    follow(study, [judge])
    if judge.user and not judge.counts:
        queue.release(judge.user, study)


def follow(study: Study, switched: Sequence[Judge], topic_ids: Sequence[int] | None = None) -> Job | None:
    """Brings the labels level with these judges' switches, and the pools from which they take images."""
    ignoring = GroundTruth.objects.filter(judge__in=switched).exclude(ignored=[])
    relabelling = updates.relabel(study, topic_ids)
    return updates.refresh_pools(study, list(set(ignoring.values_list("topic", flat=True)))) or relabelling
