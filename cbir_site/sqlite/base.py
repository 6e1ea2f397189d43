"""Django's SQLite backend, with writers that wait their turn without dozing off."""

import sqlite3
import threading
import time

from django.db.backends.sqlite3 import base

PAUSE_SECONDS = 0.001

# One thread of a process asks at a time. The others sleep here, and spend no CPU on asking.
_asking = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    @property
    def _patience(self) -> int:
        return self.settings_dict["OPTIONS"]["timeout"]

    def _start_transaction_under_autocommit(self) -> None:
        """SQLite's own wait sleeps ever longer, up to 100 ms, while later writers slip in ahead."""
        started = time.monotonic()
        self.ensure_connection()
        self.connection.execute("PRAGMA busy_timeout = 0")
        try:
            with _asking, self.wrap_database_errors:
                while not self._began(waited := time.monotonic() - started):
                    time.sleep(PAUSE_SECONDS if waited < 1 else 20 * PAUSE_SECONDS)
        finally:
            self.connection.execute(f"PRAGMA busy_timeout = {self._patience * 1000}")

    def _began(self, waited: float) -> bool:
        try:
            self.connection.execute(f"BEGIN {self.settings_dict['OPTIONS']['transaction_mode']}")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY") and waited < self._patience:
                return False
            raise
        return True
