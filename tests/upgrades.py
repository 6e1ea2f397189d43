"""Trying one data migration on rows that a test has put into the state of an earlier release."""

import pkgutil
from importlib import import_module

from django.apps import apps
from django.db import connection, migrations


def migrate_data(app, name):
    """`name` is the migration's, without its number."""
    package = import_module(f"{app}.migrations")
    [found] = [module.name for module in pkgutil.iter_modules(package.__path__) if module.name[5:] == name]
    for operation in import_module(f"{package.__name__}.{found}").Migration.operations:
        if isinstance(operation, migrations.RunPython):
            operation.code(apps, connection.schema_editor())
