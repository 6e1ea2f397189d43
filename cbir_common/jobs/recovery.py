"""Mends whatever a dead worker or a forgetful broker left behind."""

from collections.abc import Callable
from datetime import timedelta

from django.db.models import F, Q
from django.utils import timezone

from cbir_common.jobs import services
from cbir_common.jobs.models import QUEUES, Job, JobState

MAX_INTERRUPTIONS = 3
RESEND_AFTER = timedelta(seconds=5)
SEND_AT_ONCE = 500


def reclaim() -> None:
    now = timezone.now()
    lapsed = Job.objects.filter(state=JobState.RUNNING, lease_ends__lt=now)
    if lapsed.exists():
        lapsed.filter(interruptions__gte=MAX_INTERRUPTIONS).update(
            state=JobState.FAILED,
            finished=now,
            error=f"It was interrupted {MAX_INTERRUPTIONS + 1} times. The server may lack memory or disk.",
        )
        lapsed.update(state=JobState.QUEUED, sent=None, interruptions=F("interruptions") + 1)
    services.wake(Job.objects.all())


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
