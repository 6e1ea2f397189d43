"""Keeping the database's tables level with the code."""

import fcntl
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from cbir_common.errors import InputError

Migrations = set[tuple[str, str]]
OWN_APPS = ("cbir_site", "judging", "retrieval")


def applied_migrations() -> Migrations:
    """Refuses a database that a later release has changed: this code could damage what it does not know."""
    applied = set(MigrationRecorder(connection).applied_migrations())
    if any(app in OWN_APPS for app, _ in applied - _known_migrations()):
        raise InputError("This data was stored by a later release of Relevue. Upgrade Relevue to open it.")
    return applied


def _known_migrations() -> Migrations:
    """Going by the files' names spares every command the loading of all migrations."""
    folders = {app.label: Path(app.path, "migrations") for app in apps.get_app_configs()}
    return {(label, path.stem) for label, folder in folders.items() for path in folder.glob("[!_]*.py")}


def migrate() -> None:
    with open(settings.DATA_DIR / "migrate.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _known_migrations() - applied_migrations():
            call_command("migrate", verbosity=0, skip_checks=True)
