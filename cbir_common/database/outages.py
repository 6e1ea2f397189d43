"""Telling a database that is away from a statement that it refused. Django raises one error for both."""

import sqlite3

from django.db import InterfaceError, OperationalError

SQLITE_OUTAGES = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR", "SQLITE_FULL", "SQLITE_CANTOPEN")
POSTGRESQL_OUTAGES = ("08", "40", "53", "55P03", "57", "58")
"""SQLSTATE classes: connection, deadlock, resources, lock time-out, shut-down, system."""


def is_outage(error: BaseException | None) -> bool:
    """Whether the same work may succeed later."""
    if not isinstance(error, OperationalError):
        return isinstance(error, InterfaceError)
    if isinstance(error.__cause__, sqlite3.Error):
        return error.__cause__.sqlite_errorname.startswith(SQLITE_OUTAGES)
    # An error with no code never reached the server.
    code = getattr(error.__cause__, "sqlstate", None)
    return code is None or code.startswith(POSTGRESQL_OUTAGES)
