"""Moving every row between the site's database and a SQLite file, which is the form that a backup holds.

A SQLite file can be migrated, so a backup made by one release can be restored by any later one.
"""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from cbir_common.database.schema import applied_migrations
from cbir_common.errors import InputError

FILE = "backup"
ROWS_AT_ONCE = 2000
UNSYNCED = "PRAGMA synchronous=OFF"
"""The file is scratch, so nothing need wait for the disk."""


def dump(path: Path) -> None:
    """One instant of the database, without holding up anybody who writes."""
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with connection.wrap_database_errors, closing(sqlite3.connect(path)) as target:
            target.execute(UNSYNCED)
            connection.connection.backup(target)
            target.execute("PRAGMA journal_mode=DELETE")
        return
    with opened(path), transaction.atomic():
        connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        # The site may not have been migrated yet, so the file gets the site's tables, and not the code's.
        executor = MigrationExecutor(connections[FILE])
        newest = dict(sorted(applied_migrations() & set(executor.loader.graph.nodes)))
        _copy(DEFAULT_DB_ALIAS, FILE, executor.migrate(list(newest.items())).apps)


def upgrade(folder: Path) -> None:
    """Migrates an unpacked backup as a data folder of its own, since a migration knows no other case."""
    site = {"RELEVUE_DATA": str(folder), "DATABASE_URL": "", "DJANGO_SETTINGS_MODULE": "cbir_site.settings"}
    command = [sys.executable, "-m", "cbir_site", "upgrade"]
    done = subprocess.run(command, env=os.environ | site, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"Nothing was restored. {done.stderr.strip().removeprefix('relevue: ')}")


def load() -> None:
    """Replaces the site's rows with those of the opened file, all or none."""
    if connection.vendor != "sqlite":
        _copy(FILE, DEFAULT_DB_ALIAS, apps)
        return
    # Whole pages are copied, indexes included, and no row is read on the way. So look for damage first.
    with connections[FILE].cursor() as cursor:
        if (verdict := cursor.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise InputError(f"The backup's database is damaged, so nothing was restored: {verdict}")
    connection.ensure_connection()
    with connection.wrap_database_errors:
        connections[FILE].connection.backup(connection.connection)


@contextmanager
def opened(path: Path) -> Iterator[None]:
    """Makes the file the database `FILE`."""
    options = {"init_command": UNSYNCED}
    described = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}
    connections.settings[FILE] = connections.configure_settings({DEFAULT_DB_ALIAS: described})[
        DEFAULT_DB_ALIAS
    ]
    try:
        yield
    finally:
        connections[FILE].close()
        del connections[FILE], connections.settings[FILE]


def _copy(source: str, target: str, tables: Apps) -> None:
    """In one transaction, at whose end the foreign keys are checked, so the order of tables is free."""
    models = [model for model in tables.get_models(include_auto_created=True) if not model._meta.proxy]
    operations = connections[target].ops
    with transaction.atomic(target), connections[target].cursor() as cursor:
        for statement in operations.sql_flush(no_style(), [model._meta.db_table for model in models]):
            cursor.execute(statement)
        for model in models:
            _copy_rows(model, source, target)
        for statement in operations.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _copy_rows(model: type[Model], source: str, target: str) -> None:
    """Plain inserts: saving models would stamp `auto_now` fields anew."""
    database, fields = connections[target], model._meta.concrete_fields
    quote = database.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    table = f"{quote(model._meta.db_table)} ({columns})"
    stored = model._base_manager.using(source).order_by().values_list(*(field.attname for field in fields))
    rows = (
        [field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)]
        for row in stored.iterator(ROWS_AT_ONCE)
    )
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            with database.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            insert = f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(fields))})"
            cursor.executemany(insert, rows)  # type: ignore[arg-type]
