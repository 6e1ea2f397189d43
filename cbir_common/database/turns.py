"""Taking turns at SQLite's write lock, which keeps no queue: whoever asks first when it is free gets it."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from django.conf import settings
from django.db import connection

PAUSE_SECONDS = 0.001
LONGEST_WAY_GIVEN = 0.1


def _sign() -> IO[str]:
    return open(settings.DATA_DIR / "writers.lock", "a")


@contextmanager
def waiting() -> Iterator[None]:
    """Shows all processes that a writer waits."""
    with _sign() as sign:
        fcntl.flock(sign, fcntl.LOCK_SH)
        yield


def give_way() -> None:
    """Returns when no writer waits. A steady stream of them slows the caller down, but cannot stop it."""
    if connection.vendor != "sqlite":
        return
    deadline = time.monotonic() + LONGEST_WAY_GIVEN
    with _sign() as sign:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(sign, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(PAUSE_SECONDS)
