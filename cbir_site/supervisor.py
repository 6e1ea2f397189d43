"""Keeps the web server, the workers and the scheduler running.

The code is loaded once and every process is forked from here, so that they share its memory. The supervisor
therefore has no threads and no connections.
"""

import gc
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from django.conf import settings
from django.db import connections
from threadpoolctl import threadpool_limits

from cbir_common.jobs.local import ONE_THREAD
from cbir_site import celery, scheduler
from cbir_site.child import STOP_SIGNALS, Child

GRACE_SECONDS = 5
# What every worker would otherwise load for itself.
WORKER_MODULES = (
    "celery.apps.worker",
    "celery.backends.base",
    "celery.bin.celery",
    "celery.concurrency.prefork",
    "celery.events",
    "celery.worker.components",
    "celery.worker.consumer",
    "cbir_common.jobs.work",
)


def web_server(host: str, port: int) -> Child:
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    import_module("cbir_site.wsgi")
    # On every interface and with no address given, people reach the site by names that we cannot know.
    any_name = host in ("0.0.0.0", "::") and not settings.PUBLIC_URL
    settings.ALLOWED_HOSTS.append("*" if any_name else host)

    def serve() -> None:
        multiprocessing.set_start_method("fork", force=True)
        Granian(
            "cbir_site.wsgi:application",
            address=host,
            port=port,
            interface=Interfaces.WSGI,
            websockets=False,
            log_level=LogLevels.error,
            workers=min(2 * settings.CORES, 8),
            blocking_threads=4,
            backpressure=1024,
            respawn_failed_workers=True,
            respawn_interval=1,
            workers_kill_timeout=2,
        ).serve()

    return Child("web server", serve, ONE_THREAD)


def default_queues() -> list[str]:
    return ["quick", "bulk", *(["neural"] if find_spec("torch") else [])]


def worker(queue: str) -> Child:
    """Each queue has its own processes, so that a long ingest cannot starve a short run."""
    for name in WORKER_MODULES:
        import_module(name)
    environment = {"C_FORCE_ROOT": "1", "CELERY_SKIP_CHECKS": "1"}
    return Child(
        f"{queue} worker",
        partial(_work, queue, 1 if queue == "neural" else settings.CORES),
        environment | ({} if queue == "neural" else ONE_THREAD),
        niceness=0 if queue == "quick" else settings.BULK_NICENESS,
    )


def _work(queue: str, processes: int) -> None:
    warnings.filterwarnings("ignore", module="celery.platforms")
    arguments = f"--quiet worker --queues {queue} --hostname {queue}@%h --concurrency {processes} "
    celery.app.worker_main(f"{arguments} --without-gossip --without-mingle --without-heartbeat".split())


def _schedule() -> None:
    scheduler.start()
    threading.Event().wait()


def supervise(children: Sequence[Child]) -> None:
    children = [*children, Child("scheduler", _schedule, ONE_THREAD)]
    stopping = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    _prepare_to_fork()
    lifeline = os.pipe()
    try:
        while not stopping.is_set():
            for child in children:
                child.keep_running(lifeline)
            stopping.wait(1)
    finally:
        _stop(children)


def _prepare_to_fork() -> None:
    if settings.REDIS_URL:
        import_module("kombu.transport.redis")
    else:
        with suppress(Exception):  # a broker that fails is for the children to report
            celery.is_empty("quick")  # SQLAlchemy loads and builds most of itself on first use
    connections.close_all()
    threadpool_limits(1)  # for what is loaded already, and so will not read a child's environment
    # A collection writes to each object that it visits, and every child would then hold a copy of it.
    gc.freeze()
    gc.set_threshold(700)  # Python's own, which `relevue` raises for short commands


def _stop(children: Sequence[Child]) -> None:
    processes = [child.process for child in children if child.process]
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    while any(process.is_alive() for process in processes) and time.monotonic() < deadline:
        time.sleep(0.02)
    for child in children:
        child.kill()
