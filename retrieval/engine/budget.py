"""Sharing out the memory that decoding large pictures takes, among all the processes of a site.

The budget is a row of lock files, each worth some megabytes. A process that dies gives its share back.
"""

import fcntl
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from cbir_common.errors import InputError

BYTES_PER_PIXEL = 12
"""Pillow holds four bytes a pixel, and turning, flattening or converting a picture copies it twice more."""
SLOT_MEGABYTES = 100
FREE_PIXELS = 4_000_000
PAUSE_SECONDS = 0.02
HURRIED_THREADS = 2
"""How many of a web process's threads may be taken up by large pictures. The rest stay free for saves."""


class BusyError(InputError):
    pass


class _Thread(threading.local):
    held: ExitStack | None = None
    has_share = False
    hurried = False


_thread = _Thread()
_occupied: set[int] = set()
_counting = threading.Lock()
_site: list[Callable[[], tuple[Path, int]]] = []


def share_through(folder_and_megabytes: Callable[[], tuple[Path, int]]) -> None:
    """Without this, as in a notebook, there is no budget."""
    _site[:] = [folder_and_megabytes]


def hurry(hurried: bool) -> None:
    """A thread that answers a web request is refused, rather than join a long queue."""
    _thread.hurried = hurried


@contextmanager
def scope() -> Iterator[None]:
    """What is taken inside is given back when the outermost scope ends."""
    if _thread.held is not None:
        yield
        return
    with ExitStack() as _thread.held:
        try:
            yield
        finally:
            _thread.held, _thread.has_share = None, False


def take(pixels: int) -> None:
    """Waits until there is room. A scope takes one share, since two threads could wait for each other's."""
    if pixels <= FREE_PIXELS or _thread.held is None or _thread.has_share or not _site:
        return
    folder, megabytes = _site[0]()
    folder.mkdir(exist_ok=True)
    slots = max(megabytes // SLOT_MEGABYTES, 1)
    needed = min(math.ceil(pixels * BYTES_PER_PIXEL / (SLOT_MEGABYTES << 20)), slots)
    with _counting:
        may_wait = not _thread.hurried or len(_occupied) < HURRIED_THREADS
        _occupied.add(threading.get_ident())
    _thread.held.callback(_occupied.discard, threading.get_ident())
    with ExitStack() as taking, open(folder / "turn", "ab") as turn:
        # Only the first in line gathers slots, so that small pictures cannot keep a large one out.
        if not _lock(turn, wait=may_wait):
            raise _busy()
        free = [taking.enter_context(open(folder / str(slot), "ab")) for slot in range(slots)]
        while True:
            for slot in list(free):
                if slots - len(free) < needed and _lock(slot, wait=False):
                    free.remove(slot)
            if slots - len(free) == needed:
                break
            if not may_wait:
                raise _busy()
            time.sleep(PAUSE_SECONDS)
        _thread.held.push(taking.pop_all())
    _thread.has_share = True


def _lock(file: IO[bytes], wait: bool) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True


def _busy() -> BusyError:
    return BusyError("The server is busy with other large pictures. Try again in a moment.")
