"""Keeps the web server and the workers running, and the scheduler beside them."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec

from django.conf import settings

from cbir_common.jobs.local import ONE_THREAD
from cbir_site import scheduler

logger = logging.getLogger(__name__)

GRACE_SECONDS = 5


@dataclass
class Child:
    name: str
    arguments: Sequence[str]
    environment: dict[str, str] = field(default_factory=dict)
    niceness: int = 0
    process: subprocess.Popen[bytes] | None = None

    def keep_running(self) -> None:
        if self.process and self.process.poll() is None:
            return
        if self.process:
            logger.warning(
                "The %s ended with status %s; starting it again.", self.name, self.process.returncode
            )
            self.kill()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "cbir_site.child", *self.arguments],
            env=os.environ | self.environment,
            stdin=subprocess.PIPE,
            process_group=0,
        )
        if self.niceness:
            os.setpriority(os.PRIO_PGRP, self.process.pid, os.nice(0) + self.niceness)

    def kill(self) -> None:
        """Ends the whole group: a dead server's own children would otherwise keep its port."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)


def web_server(host: str, port: int) -> Child:
    options = f"--interface wsgi --no-ws --log-level error --workers {min(2 * settings.CORES, 8)} "
    options += "--blocking-threads 4 --backpressure 1024 --respawn-failed-workers --respawn-interval 1 "
    options += "--workers-kill-timeout 2"
    arguments = [
        "granian",
        *options.split(),
        "--host",
        host,
        "--port",
        str(port),
        "cbir_site.wsgi:application",
    ]
    # On every interface and with no address given, people reach the site by names that we cannot know.
    any_name = host in ("0.0.0.0", "::") and not settings.PUBLIC_URL
    hosts = "*" if any_name else host
    return Child("web server", arguments, ONE_THREAD | {"RELEVUE_HOSTS": hosts})


def default_queues() -> list[str]:
    return ["quick", "bulk", *(["neural"] if find_spec("torch") else [])]


def worker(queue: str) -> Child:
    """Each queue has its own processes, so that a long ingest cannot starve a short run."""
    processes = 1 if queue == "neural" else settings.CORES
    arguments = f"celery --quiet --app cbir_site.celery worker --queues {queue} --hostname {queue}@%h "
    arguments += f"--concurrency {processes} --without-gossip --without-mingle --without-heartbeat"
    environment = {
        "C_FORCE_ROOT": "1",
        "CELERY_SKIP_CHECKS": "1",
        "PYTHONWARNINGS": "ignore:::celery.platforms",
    }
    return Child(
        f"{queue} worker",
        arguments.split(),
        environment | ({} if queue == "neural" else ONE_THREAD),
        niceness=0 if queue == "quick" else settings.BULK_NICENESS,
    )


def supervise(children: Sequence[Child]) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    scheduler.start()
    try:
        while not stopping.is_set():
            for child in children:
                child.keep_running()
            stopping.wait(1)
    finally:
        _stop(children)


def _stop(children: Sequence[Child]) -> None:
    processes = [child.process for child in children if child.process]
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
    for child in children:
        child.kill()
