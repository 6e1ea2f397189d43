"""Running one attempt at a job.

A handler is a function `handler(work, **params)` that returns its result. It may be run again after a crash,
and is run again after each wait, so it looks at what is already done and does the rest.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection, transaction
from django.db.models import F, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.module_loading import import_string

from cbir_common.database import turns
from cbir_common.database.outages import is_outage, was_deleted
from cbir_common.errors import InputError
from cbir_common.jobs import services
from cbir_common.jobs.models import ACTIVE, STOPPED, Job, JobState

logger = logging.getLogger(__name__)

T = TypeVar("T")

BATCH_SECONDS = 0.02
FEWEST_ROWS, FIRST_ROWS, MOST_ROWS = 400, 500, 3000
BATCHES_IN_A_ROW = 300


class Stop(BaseException):
    """This attempt is over: the job waits, was cancelled, or belongs to a later attempt."""


class NotReady(InputError):
    """What was asked for is there once `job` is done. A job that meets this waits, and is run again."""

    def __init__(self, message: str, job: Job) -> None:
        super().__init__(message)
        self.job = job


class Work:
    def __init__(self, job: Job, batches: int | None = None) -> None:
        self.job = job
        self.batch_size = FIRST_ROWS
        self._batches_left = batches or BATCHES_IN_A_ROW

    @property
    def _mine(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=JobState.RUNNING)

    def _update(self, **fields: Any) -> None:
        # The lease is counted from when the write lock is had, however long that took.
        with transaction.atomic(savepoint=False):
            mine = self._mine.update(lease_ends=timezone.now() + settings.JOB_LEASE, **fields)
        if not mine:
            raise Stop

    def _renew(self) -> None:
        with transaction.atomic():
            list(self._mine.select_for_update(no_key=True).values_list("pk"))
            self._update()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A transaction that only the job's current attempt can open. Keep it short."""
        with transaction.atomic():
            self._update()
            yield

    @contextmanager
    def batch(self) -> Iterator[None]:
        """One of many transactions, for up to `batch_size` rows. That number follows how long they take.

        Waiting writers go first, and now and then so do waiting jobs: the handler must be able to resume.
        It belongs in the quick queue. On a busy machine, a worker of low priority would keep the lock long.
        """
        if not self._batches_left:
            self.requeue()
        self._batches_left -= 1
        turns.give_way()
        with self.transaction():
            started = time.monotonic()
            yield
        fitting = self.batch_size * min(1.25, BATCH_SECONDS / max(time.monotonic() - started, 1e-6))
        self.batch_size = min(max(int(fitting), FEWEST_ROWS), MOST_ROWS)

    def parts(self, items: Iterable[T], rows: Callable[[T], float] = lambda item: 1) -> Iterator[list[T]]:
        """As many at a time as the next batch holds. `rows` says what writing an item costs."""
        part, size = list[T](), 0.0
        for item in items:
            part.append(item)
            if (size := size + rows(item)) >= self.batch_size:
                yield part
                part, size = [], 0
        if part:
            yield part

    @property
    def keeps_others_waiting(self) -> bool:
        return Job.objects.filter(queue=self.job.queue, state=JobState.QUEUED, sent__isnull=False).exists()

    @property
    def earlier(self) -> QuerySet[Job]:
        """The jobs of this kind and scope that came first and have not ended."""
        job = self.job
        return Job.objects.filter(scope=job.scope, kind=job.kind, state__in=ACTIVE, pk__lt=job.pk)

    def requeue(self) -> NoReturn:
        """Ends this attempt, and lets the jobs that have had fewer turns go first."""
        self._update(state=JobState.QUEUED, sent=None, turn=F("turn") + 1)
        services.send_on_commit([self.job])
        raise Stop

    def progress(self, done: int, total: int) -> None:
        self._update(done=done, total=total)

    def finish(self, result: dict[str, Any] | None = None, after: Job | None = None) -> None:
        """Call it last inside `transaction()` to make the writes and the job's end one step.

        With `after`, it shows as done only when that job is. It needs a result, and is not run again.
        """
        if after:
            return self._update(state=JobState.WAITING, result=result, waits_for=after)
        with transaction.atomic():
            self._update(
                state=JobState.DONE, result=result or {}, error="", done=F("total"), finished=timezone.now()
            )
            if self.job.parent_id:
                Job.objects.filter(pk=self.job.parent_id).update(done=F("done") + self.job.total)

    def has_batches(self, handler: services.Handler) -> bool:
        return self.job.batches.filter(kind=services.kind_of(handler)).exists()

    def results(self, handler: services.Handler) -> list[dict[str, Any]]:
        batches = self.job.batches.filter(kind=services.kind_of(handler)).order_by("pk")
        return list(batches.values_list("result", flat=True))

    def spawn(
        self, handler: services.Handler, batches: Sequence[tuple[dict[str, Any], int]], queue: str = "bulk"
    ) -> None:
        """Queues one job for each (params, size). Sizes add up to this job's progress bar."""
        common = {
            "kind": services.kind_of(handler),
            "title": self.job.title,
            "parent": self.job,
            "queue": queue,
        }
        with self.transaction():
            jobs = Job.objects.bulk_create(
                Job(params=params, total=size, turn=turn, **common)
                for turn, (params, size) in enumerate(batches)
            )
            self._update(total=F("total") + sum(size for _, size in batches))
            services.send_on_commit(jobs)

    def wait(self, other: Job | None = None) -> NoReturn:
        """Ends this attempt. The handler is run again when its batches, and `other`, are done.

        If one of them stops, this job fails too, unless `other` is of its own kind: those only take turns.
        """
        self._update(state=JobState.WAITING, waits_for=other)
        services.wake(Job.objects.filter(pk=self.job.pk))
        raise Stop

    def fail(self, reason: str) -> None:
        self._mine.update(state=JobState.FAILED, error=reason, finished=timezone.now())

    @contextmanager
    def leased(self) -> Iterator[None]:
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(settings.JOB_LEASE.total_seconds() / 5):
                with suppress(DatabaseError, InterfaceError, Stop):
                    self._renew()
                connection.close()

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def _claim(job_id: int) -> Job | None:
    """Of all who get a job's message, only one finds it still queued."""
    with transaction.atomic():
        now = timezone.now()
        claimed = Job.objects.filter(pk=job_id, state=JobState.QUEUED).update(
            state=JobState.RUNNING,
            attempt=F("attempt") + 1,
            lease_ends=now + settings.JOB_LEASE,
            started=Coalesce("started", Value(now)),
        )
        return Job.objects.get(pk=job_id) if claimed else None


def execute(job_id: int, batches: int | None = None) -> bool:
    """One attempt, if the job is queued. What is left after that many `batches` goes back to the queue."""
    if job := _claim(job_id):
        _attempt(job, batches)
    return job is not None


def execute_fairly(job_id: int, queue: str) -> None:
    """A message earns its queue one turn, which goes to the job that has had the fewest.

    In the order of the messages, a small index would wait behind every batch of a long ingest.
    """
    announced = Job.objects.filter(Q(sent__isnull=False) | Q(pk=job_id), state=JobState.QUEUED, queue=queue)
    while chosen := announced.order_by("turn", "pk").values_list("pk", flat=True).first():
        if job := _claim(chosen):
            return _attempt(job)


def _attempt(job: Job, batches: int | None = None) -> None:
    work = Work(job, batches)
    try:
        with work.leased():
            _run(work)
    except Stop:
        pass
    except InputError as error:
        work.fail(str(error))
    except OSError as error:
        work.fail(f"{error.strerror or error}. Mend this on the server, then try again.")
    except Exception as error:
        if is_outage(error):
            # Not the job's fault: its lease will lapse, and it will be tried again.
            logger.warning("Job %s lost the database: %s", job.pk, error)
            connection.close()
            return
        if was_deleted(error):
            work.fail("Something that it worked on was deleted in the meantime.")
        else:
            logger.exception("Job %s failed", job.pk)
            work.fail(f"An unexpected {type(error).__name__} stopped it: {error}. The server's log has more.")
    services.wake_dependants(job)


def _run(work: Work) -> None:
    job = work.job
    if job.result:
        return work.finish(job.result)
    needed = Q(parent=job) | (Q(pk=job.waits_for_id) & ~Q(kind=job.kind))
    unfinished = Job.objects.filter(needed).exclude(state=JobState.DONE)
    if other := unfinished.first() if job.attempt > 1 else None:
        if other.state not in STOPPED:  # the last attempt died between spawning and waiting
            work.wait(job.waits_for)
        cause = other.error or "It was cancelled."
        raise InputError(cause if other.parent_id == job.pk else f"It needs “{other.title}”. {cause}")
    try:
        work.finish(import_string(settings.JOB_HANDLERS[job.kind])(work, **job.params))
    except NotReady as error:
        work.wait(error.job)
