"""Django's SQLite backend, with writers that wait their turn without dozing off."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from cbir_common.database import turns

STALL_SECONDS = 2
"""No turn takes this long, so the lock is held by something that may keep it for much longer."""
MOST_STALLED = 2
"""So many threads of a process wait out a stall. The others give up, and are free for reading."""

_stalled: set[int] = set()
_counting = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._hooks = ExitStack()  # they last as long as this does
        self._hooks.enter_context(self.execute_wrapper(self._begin_in_turn))

    @property
    def _patience(self) -> int:
        return self.settings_dict["OPTIONS"]["timeout"]

    def _begin_in_turn(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        """SQLite's own wait sleeps ever longer, up to 100 ms, while later writers slip in ahead."""
        if not sql.startswith("BEGIN"):
            return execute(sql, *rest)
        started, begin = time.monotonic(), partial(execute, sql, *rest)
        execute("PRAGMA busy_timeout = 0", *rest)
        with ExitStack() as stack:
            stack.callback(execute, f"PRAGMA busy_timeout = {self._patience * 1000}", *rest)
            if not self._began(begin, 0):
                stack.callback(_stalled.discard, threading.get_ident())
                stack.enter_context(turns.waiting())
                while not self._began(begin, waited := time.monotonic() - started):
                    time.sleep(turns.PAUSE_SECONDS * (1 if waited < STALL_SECONDS else 20))
        return None

    def _began(self, begin: Callable[[], Any], waited: float) -> bool:
        try:
            begin()
        except OperationalError as error:
            is_busy = getattr(error.__cause__, "sqlite_errorname", "").startswith("SQLITE_BUSY")
            if is_busy and self._may_wait(waited):
                return False
            raise
        return True

    def _may_wait(self, waited: float) -> bool:
        with _counting:
            if threading.get_ident() not in _stalled:
                if len(_stalled) >= MOST_STALLED:
                    return False
                if waited > STALL_SECONDS:
                    _stalled.add(threading.get_ident())
        return waited < self._patience
