"""Queueing, cancelling and retrying jobs."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from cbir_common.database.statements import execute
from cbir_common.errors import InputError
from cbir_common.jobs.models import ACTIVE, STOPPED, Job, JobState
from cbir_common.jobs.signals import queued

KEEP_UNLISTED = timedelta(days=7)

Handler = Callable[..., dict[str, Any] | None]


def kind_of(handler: Handler) -> str:
    kinds = {path: kind for kind, path in settings.JOB_HANDLERS.items()}
    return kinds[f"{handler.__module__}.{handler.__name__}"]


def enqueue(
    handler: Handler,
    title: str,
    params: dict[str, Any],
    *,
    queue: str = "quick",
    scope: str = "",
    owner: User | None = None,
    key: str = "",
    delay: float = 0,
    turn: int = 0,
) -> Job:
    """Queues `handler(work, **params)`. With a `key`, a job of that key that has not started is reused.

    Jobs of a lower `turn` go first.
    """
    fields = {"kind": kind_of(handler), "title": title, "params": params, "queue": queue, "scope": scope}
    values: dict[str, Any] = fields | {"owner": owner, "turn": turn}
    values["due"] = timezone.now() + timedelta(seconds=delay)
    # Outside a transaction the caller's changes are there for any job that has yet to start.
    unstarted = Job.objects.filter(key=key, state=JobState.QUEUED, attempt=0)
    if key and not connection.in_atomic_block and (job := unstarted.first()):
        return job
    if key:
        with transaction.atomic(savepoint=False):
            # The lock keeps a shared job from starting before the caller's changes can be seen.
            jobs = Job.objects.select_for_update(no_key=True)
            job, created = jobs.get_or_create(key=key, state=JobState.QUEUED, attempt=0, defaults=values)
    else:
        job, created = Job.objects.create(**values), True
    if created and not delay:
        send_on_commit([job])
    return job


def under_way(key: str) -> Job | None:
    """For a key that names all of a job's input, so that one which has started can be shared too."""
    return Job.objects.filter(key=key, state__in=ACTIVE).first()


def send_on_commit(jobs: Sequence[Job]) -> None:
    if jobs:
        transaction.on_commit(lambda: queued.send(Job, jobs=jobs))


def mark_sent(jobs: Sequence[Job]) -> None:
    Job.objects.filter(pk__in=[job.pk for job in jobs], state=JobState.QUEUED).update(sent=timezone.now())


def wake(jobs: QuerySet[Job]) -> None:
    """Queues those of `jobs` that have nothing left to wait for."""
    awaited = Job.objects.filter(state__in=ACTIVE)
    ready = jobs.filter(
        ~Exists(awaited.filter(parent=OuterRef("pk"))),
        ~Exists(awaited.filter(pk=OuterRef("waits_for"))),
        state=JobState.WAITING,
    )
    woken = [
        job for job in ready.only("queue") if ready.filter(pk=job.pk).update(state=JobState.QUEUED, sent=None)
    ]
    send_on_commit(woken)


def wake_dependants(job: Job) -> None:
    wake(Job.objects.filter(Q(pk=job.parent_id) | Q(waits_for=job)))


def cancel(job: Job) -> None:
    """A running attempt notices at its next write, which is refused."""
    # The job first, so that it spawns no more. One transaction could deadlock with a batch that ends.
    for jobs in (Job.objects.filter(pk=job.pk), job.batches):
        jobs.filter(state__in=ACTIVE).update(state=JobState.CANCELLED, finished=timezone.now())
    wake_dependants(job)


def retry(job: Job) -> None:
    """Runs again what did not finish. Finished batches are kept."""
    with transaction.atomic():
        if not Job.objects.filter(pk=job.pk, state__in=STOPPED).exists():
            raise InputError("Only a job that failed or was cancelled can be tried again.")
        family = Job.objects.filter(Q(pk=job.pk) | Q(parent=job))
        family.filter(state__in=STOPPED).update(
            state=JobState.WAITING, key="", waits_for=None, interruptions=0, error="", finished=None
        )
        wake(family)


def prune() -> None:
    """Removes old rows that no page lists and no retry needs: upkeep, and the batches of done jobs."""
    old = Job.objects.filter(scope="", finished__lt=timezone.now() - KEEP_UNLISTED)
    old.filter(Q(parent=None) | Q(parent__state=JobState.DONE)).only("pk").delete()


def listed(scope: str, groups: Sequence[str] = (), done: int = 0) -> list[Job]:
    """What a page shows: everything under way, and how the latest jobs of its own groups ended.

    With `done` at 0, as on a page that shows the outcome itself, only a failure is worth a line.
    """
    jobs = Job.objects.filter(scope=scope).defer("params").order_by("-pk")
    under_way = list(jobs.filter(state__in=ACTIVE)[:50])
    if not groups:
        return under_way
    own = Q(pk__in=[])
    for group in groups:
        own |= Q(kind__startswith=f"{group}.")
    ended = jobs.filter(own).exclude(state__in=ACTIVE)[: done or 1]
    return [*under_way, *(job for job in ended if done or job.stopped)]


def activity(scope: str) -> str:
    """A short text that changes whenever the scope's list of jobs would look different."""
    jobs, states = f"FROM {Job._meta.db_table} WHERE scope = %s", [state.value for state in ACTIVE]
    places = ", ".join(["%s"] * len(states))
    sql = f"SELECT id, attempt, done, total {jobs} AND state IN ({places}) ORDER BY id"
    under_way, [(count,)] = execute(sql, [scope, *states]), execute(f"SELECT COUNT(*) {jobs}", [scope])
    return f"{hash((*under_way, count)):x}"
