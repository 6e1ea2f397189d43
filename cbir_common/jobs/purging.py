"""Deleting any number of rows, with all that hangs on them, in short batches."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from django.db import IntegrityError
from django.db.models import CASCADE, Model, Q, QuerySet
from django.utils import timezone

from cbir_common.jobs import services
from cbir_common.jobs.models import ACTIVE, STOPPED, Job, JobState
from cbir_common.jobs.work import Work

IDS_AT_ONCE = 30_000
BATCHES_IN_A_REQUEST = 50
"""Enough for something small to be gone when the page answers."""
GROUP = "tidy."


def purge(
    work: Work,
    rows: QuerySet[Any],
    also: Collection[type[Model]] = (),
    leaving: Callable[[QuerySet[Any]], None] = lambda rows: None,
) -> None:
    """Dependants go first: those that cascade, and those of the models in `also`, which are protected.

    `leaving` sees each batch just before it goes, in its transaction.
    """
    table = rows.model._base_manager
    uses: list[Any] = [
        use
        for use in rows.model._meta.get_fields(include_hidden=True)
        if use.auto_created and not use.concrete
    ]
    uses = [use for use in uses if use.on_delete is CASCADE or use.related_model in also]
    while ids := list(rows.order_by().values_list("pk", flat=True)[:IDS_AT_ONCE]):
        while ids:
            some, ids = ids[: work.batch_size], ids[work.batch_size :]
            for use in uses:
                dependants = use.related_model._base_manager.filter(**{f"{use.field.name}__in": some})
                purge(work, dependants, also, leaving)
            # A request that was under way may have added a dependant. The next round finds it.
            with suppress(IntegrityError), work.batch():
                leaving(table.filter(pk__in=some))
                table.filter(pk__in=some).only("pk").delete()


def cancel_jobs(scope: str) -> None:
    """One that is running stops at its next write."""
    for family in (Q(scope=scope), Q(parent__scope=scope)):
        Job.objects.filter(family, state__in=ACTIVE).update(state=JobState.CANCELLED, finished=timezone.now())


def retry_stopped() -> None:
    """No page lists the jobs that tidy up, so nobody else would."""
    for job in Job.objects.filter(kind__startswith=GROUP, state__in=STOPPED):
        services.retry(job)
