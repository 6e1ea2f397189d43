"""Plain SQL, for the few statements that run at every save."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

MOST_PREPARED_VALUES = 30


def execute(sql: str, params: Sequence[Any] | Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """PostgreSQL keeps the plan of a short statement that comes often. Planning is half of its work there."""
    database = connections[DEFAULT_DB_ALIAS]
    with database.cursor() as cursor:
        if database.vendor == "postgresql" and len(params) <= MOST_PREPARED_VALUES:
            import psycopg

            # Django's own cursors write the values into the text, and so never repeat a statement.
            cursor.cursor = psycopg.Cursor(database.connection)
        cursor.execute(sql, params)
        return cursor.fetchall() if cursor.description else []
