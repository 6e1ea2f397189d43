"""Django's SQLite backend, with writers that wait their turn without dozing off."""

import sqlite3
import threading
import time
from contextlib import ExitStack

from django.db.backends.sqlite3 import base

from cbir_common.database import turns

STALL_SECONDS = 2
"""No turn takes this long, so the lock is held by something that may keep it for much longer."""
MOST_STALLED = 2
"""So many threads of a process wait out a stall. The others give up, and are free for reading."""

_stalled: set[int] = set()
_counting = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    @property
    def _patience(self) -> int:
        return self.settings_dict["OPTIONS"]["timeout"]

    def _start_transaction_under_autocommit(self) -> None:
        """SQLite's own wait sleeps ever longer, up to 100 ms, while later writers slip in ahead."""
        started = time.monotonic()
        self.ensure_connection()
        self.connection.execute("PRAGMA busy_timeout = 0")
        with self.wrap_database_errors, ExitStack() as stack:
            stack.callback(self.connection.execute, f"PRAGMA busy_timeout = {self._patience * 1000}")
            if self._began(0):
                return
            stack.callback(_stalled.discard, threading.get_ident())
            stack.enter_context(turns.waiting())
            while not self._began(waited := time.monotonic() - started):
                time.sleep(turns.PAUSE_SECONDS * (1 if waited < STALL_SECONDS else 20))

    def _began(self, waited: float) -> bool:
        try:
            self.connection.execute(f"BEGIN {self.settings_dict['OPTIONS']['transaction_mode']}")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY") and self._may_wait(waited):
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
