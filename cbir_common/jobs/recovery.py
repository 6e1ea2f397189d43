"""Mends whatever a dead worker or a forgetful broker left behind."""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from cbir_common.jobs import services
from cbir_common.jobs.models import QUEUES, Job, JobState

MAX_INTERRUPTIONS = 3
RESEND_AFTER = timedelta(seconds=5)
SEND_AT_ONCE = 500
STALL = timedelta(seconds=1)


def reclaim() -> None:
    now = timezone.now()
    lapsed = Job.objects.filter(state=JobState.RUNNING, lease_ends__lt=now)
    if lapsed.exists():
        _requeue(lapsed, now)
    services.wake(Job.objects.all())


@transaction.atomic
def _requeue(lapsed: QuerySet[Job], now: datetime) -> None:
    # Whatever kept this waiting for the write lock has kept the renewals waiting too. They get a moment.
    if timezone.now() - now < STALL:
        lapsed.filter(interruptions__gte=MAX_INTERRUPTIONS).update(
            state=JobState.FAILED,
            finished=now,
            error=f"It was interrupted {MAX_INTERRUPTIONS + 1} times. The server may lack memory or disk.",
        )
        lapsed.update(state=JobState.QUEUED, sent=None, interruptions=F("interruptions") + 1)


def reconcile(is_empty: Callable[[str], bool]) -> None:
    reclaim()
    now = timezone.now()
    for queue in QUEUES:
        due = (
            Job.objects.filter(state=JobState.QUEUED, queue=queue, due__lte=now).only("queue").order_by("pk")
        )
        unsent = Q(sent=None)
        stale = Q(sent__lt=now - RESEND_AFTER)
        # An old job behind a long queue is only waiting its turn; behind an empty one, its message is lost.
        if due.filter(stale).exists() and is_empty(queue):
            unsent |= stale
        if jobs := list(due.filter(unsent)[:SEND_AT_ONCE]):
            services.send_on_commit(jobs)
