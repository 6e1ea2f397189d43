"""The base of every command that uses the data folder."""

from typing import Any

from django.core.management import BaseCommand
from django.db import DatabaseError

from cbir_common.database.schema import migrate
from cbir_common.errors import InputError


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
    migrates = True

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.migrates:
                migrate()
            return super().execute(*args, **options)
        except DatabaseError as error:
            raise InputError(f"The database cannot be used: {error}") from error
