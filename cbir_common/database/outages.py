"""Telling the causes of database errors apart, where Django raises one error for several."""

import sqlite3

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError, InterfaceError, OperationalError

SQLITE_OUTAGES = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR", "SQLITE_FULL", "SQLITE_CANTOPEN")
POSTGRESQL_OUTAGES = ("08", "40", "53", "55P03", "57", "58")
"""SQLSTATE classes: connection, deadlock, resources, lock time-out, shut-down, system."""
MISSING_ROW = ("23503", "SQLITE_CONSTRAINT_FOREIGNKEY")


def was_deleted(error: BaseException | None) -> bool:
    """Whether a row that had been read was gone when it was fetched again, or referred to."""
    if isinstance(error, IntegrityError):
        code = getattr(error.__cause__, "sqlstate", None) or getattr(
            error.__cause__, "sqlite_errorname", None
        )
        return code in MISSING_ROW
    return isinstance(error, ObjectDoesNotExist)


def is_outage(error: BaseException | None) -> bool:
    """Whether the same work may succeed later."""
    if not isinstance(error, OperationalError):
        return isinstance(error, InterfaceError)
    if isinstance(error.__cause__, sqlite3.Error):
        return error.__cause__.sqlite_errorname.startswith(SQLITE_OUTAGES)
    # An error with no code never reached the server.
    code = getattr(error.__cause__, "sqlstate", None)
    return code is None or code.startswith(POSTGRESQL_OUTAGES)
