"""The base of every command that uses the data folder."""

import fcntl
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import BaseCommand, call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import DatabaseError, connection
from django.db.migrations import Migration, RunPython, RunSQL
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from retrieval.errors import InputError

ANALYSE_AFTER_ROWS = 1000


def migrate() -> None:
    with open(settings.DATA_DIR / "migrate.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_up_to_date():
            return
        executor = MigrationExecutor(connection)
        plan = [migration for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]
        if plan and not connection.introspection.table_names() and all(map(_only_follows_models, plan)):
            _create_tables(executor, plan)
        elif plan:
            call_command("migrate", verbosity=0, skip_checks=True)
        if connection.vendor == "postgresql":
            _advise_planner()


def _advise_planner() -> None:
    """Changes two of PostgreSQL's defaults, for this site alone.

    It gathers statistics only when a tenth of a table has changed, and until then takes a new collection for
    one row, which makes some plans quadratic. And it expects a spinning disk, so it reads all judgments to
    find one topic's.
    """
    quote = connection.ops.quote_name
    options = f"autovacuum_analyze_scale_factor = 0, autovacuum_analyze_threshold = {ANALYSE_AFTER_ROWS}"
    with connection.cursor() as cursor:
        for table in connection.introspection.django_table_names(only_existing=True):
            cursor.execute(f"ALTER TABLE {quote(table)} SET ({options})")
        database = quote(connection.connection.info.dbname)
        cursor.execute(f"ALTER ROLE CURRENT_USER IN DATABASE {database} SET random_page_cost = 1.1")


def _is_up_to_date() -> bool:
    """Going by the files' names spares every command the loading of all migrations."""
    applied = MigrationRecorder(connection).applied_migrations()
    folders = {app.label: Path(app.path, "migrations") for app in apps.get_app_configs()}
    return bool(applied) and all(
        (label, path.stem) in applied for label, folder in folders.items() for path in folder.glob("[!_]*.py")
    )


def _only_follows_models(migration: Migration) -> bool:
    """The code steps of these apps merely convert old rows. Any other might matter to a new database."""
    by_hand = any(isinstance(operation, RunSQL | RunPython) for operation in migration.operations)
    return not by_hand or migration.app_label in ("auth", "axes", "contenttypes")


def _create_tables(executor: MigrationExecutor, plan: list[Migration]) -> None:
    """Straight from the models, in one transaction. Replaying every migration takes a second longer."""
    models: list[Any] = [executor.recorder.Migration, *apps.get_models()]
    with connection.schema_editor() as editor:
        for model in models:
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        records = (executor.recorder.Migration(app=step.app_label, name=step.name) for step in plan)
        executor.recorder.migration_qs.bulk_create(records)
        emit_post_migrate_signal(0, False, connection.alias)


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
        except DatabaseError as error:
            raise InputError(f"The database cannot be used: {error}") from error
