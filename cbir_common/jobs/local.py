"""Running a job from a command, with the same code as the workers and no server."""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Q
from tqdm import tqdm

from cbir_common.errors import InputError
from cbir_common.jobs import recovery, services
from cbir_common.jobs.models import ACTIVE, Job, JobState
from cbir_common.jobs.work import execute

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
"""With a process on every core, the libraries' own threads only get in each other's way."""


def run_here(job: Job) -> dict[str, Any]:
    """Works until `job` ends, on all cores, and returns its result. Running workers may lend a hand."""
    try:
        with _mapper() as run_all, tqdm(desc=job.title, disable=not sys.stderr.isatty(), leave=False) as bar:
            while job.active:
                ready = _ready(job)
                for _ in run_all(execute, ready):
                    if not bar.disable:
                        bar.n, bar.total = Job.objects.values_list("done", "total").get(pk=job.pk)
                        bar.refresh()
                if not ready:
                    recovery.reclaim()
                    time.sleep(0.1)
                job.refresh_from_db()
    except KeyboardInterrupt:
        _abandon(job)
        raise
    except BrokenProcessPool as error:
        _abandon(job)
        raise InputError(
            "A process was killed, perhaps for lack of memory. What it finished is kept."
        ) from error
    if job.state != JobState.DONE:
        raise InputError(job.error or f"“{job.title}” was cancelled.")
    return job.result


def _abandon(job: Job) -> None:
    """Equal requests share a job. One that somebody else wants is left to the workers."""
    if not (job.owner_id or job.waiters.filter(state=JobState.WAITING).exists()):
        services.cancel(job)


def _ready(job: Job) -> list[int]:
    """The queued jobs that `job` is made of or waits for."""
    ready: list[int] = []
    wanted = Q(pk=job.pk)
    while wanted:
        level = Job.objects.filter(wanted, state__in=ACTIVE).order_by("pk")
        wanted = Q()
        for job_id, state, other in level.values_list("pk", "state", "waits_for"):
            if state == JobState.QUEUED:
                ready.append(job_id)
            elif state == JobState.WAITING:
                wanted |= Q(parent=job_id) | Q(pk=other)
    return ready


@contextmanager
def _mapper() -> Iterator[Callable[..., Iterator[bool]]]:
    if settings.CORES == 1:
        yield map
        return
    # Forking saves loading Django again, but a connection must not cross a fork.
    connection.close()
    pool = ProcessPoolExecutor(settings.CORES, multiprocessing.get_context("fork"), _use_one_thread)
    try:
        pool.submit(int).result()
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def _use_one_thread() -> None:
    from threadpoolctl import threadpool_limits

    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
