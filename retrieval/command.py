"""The base of every command that uses the data folder."""

import fcntl
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from retrieval.errors import InputError


def migrate() -> None:
    with open(settings.DATA_DIR / "migrate.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)


class SiteCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }
    runs_jobs_itself = True

    def execute(self, *args: Any, **options: Any) -> Any:
        if self.runs_jobs_itself:
            settings.JOB_SENDER = ""
        try:
            migrate()
            return super().execute(*args, **options)
        except OperationalError as error:
            raise InputError(f"The database cannot be used: {error}") from error
