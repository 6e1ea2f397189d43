"""A process that shares the supervisor's loaded code, and must not outlive it."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess

from setproctitle import setproctitle

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class Child:
    name: str
    run: Callable[[], object]
    environment: Mapping[str, str] = field(default_factory=dict)
    niceness: int = 0
    process: BaseProcess | None = None

    def keep_running(self, lifeline: tuple[int, int]) -> None:
        """`lifeline` is a pipe that only the supervisor keeps open for writing."""
        if self.process and self.process.is_alive():
            return
        if self.process:
            logger.warning(
                "The %s ended with status %s; starting it again.", self.name, self.process.exitcode
            )
            self.kill()
        self.process = multiprocessing.get_context("fork").Process(target=self._main, args=lifeline)
        self.process.start()

    def _main(self, reading: int, writing: int) -> None:
        os.setpgid(0, 0)
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        os.nice(self.niceness)
        os.environ.update(self.environment)
        setproctitle(f"relevue {self.name}")
        os.close(writing)
        threading.Thread(target=_end_with_supervisor, args=(reading,), daemon=True).start()
        self.run()

    def kill(self) -> None:
        """Ends the whole group: a dead server's own children would otherwise keep its port."""
        if self.process and self.process.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)


def _end_with_supervisor(pipe: int) -> None:
    os.read(pipe, 1)  # returns when the supervisor's end closes, however it died
    os.killpg(0, signal.SIGKILL)
