"""Whether workers are alive. They leave a pulse in the data folder, which every machine of a site shares."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings

PULSE_SECONDS = 2


def _pulse_file(queue: str) -> Path:
    return settings.DATA_DIR / f"pulse-{queue}"


def pulse(queues: Iterable[str]) -> None:
    for queue in queues:
        with suppress(OSError):  # a full disk must not stop the worker
            _pulse_file(queue).touch()


def forget(queues: Iterable[str]) -> None:
    for queue in queues:
        _pulse_file(queue).unlink(missing_ok=True)


def is_served(queue: str) -> bool:
    try:
        return time.time() - _pulse_file(queue).stat().st_mtime < 8 * PULSE_SECONDS
    except FileNotFoundError:
        return False
