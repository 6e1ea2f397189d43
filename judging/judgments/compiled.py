"""Queries that are built once and run many times.

Building a queryset takes several times as long as the database takes to answer a small one. That counts where
a topic's lock is held, which is while the judging queue hands out a page. It uses private parts of Django.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, wraps
from typing import Any, TypeVar, TypeVarTuple
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BigIntegerField, DateTimeField, Expression, QuerySet, TextField, UUIDField
from django.db.models.query import FlatValuesListIterable, ModelIterable

from cbir_common.database.statements import execute

Arguments = TypeVarTuple("Arguments")
Row = TypeVar("Row")

FIELDS = {int: BigIntegerField, str: TextField, datetime: DateTimeField, UUID: UUIDField}


class Slot(Expression):
    """Stands in for an argument while the query is built."""

    def __init__(self, position: int, kind: type) -> None:
        super().__init__(FIELDS[kind]())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


@dataclass(frozen=True)
class _Statement:
    sql: str
    params: tuple[Any, ...]
    converters: dict[int, Any]
    shape: Callable[[list[Any]], Any]

    @classmethod
    def of(cls, queryset: Any) -> "_Statement":
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        names = [field.attname for field in queryset.model._meta.concrete_fields]
        shapes: dict[type, Callable[[list[Any]], Any]] = {
            ModelIterable: lambda row: queryset.model.from_db(DEFAULT_DB_ALIAS, names, row),
            FlatValuesListIterable: lambda row: row[0],
        }
        return cls(sql, params, converters, shapes.get(queryset._iterable_class, tuple))

    def run(self, arguments: tuple[Any, ...]) -> list[Any]:
        database = connections[DEFAULT_DB_ALIAS]
        params = [
            one.output_field.get_db_prep_value(arguments[one.position], database)
            if isinstance(one, Slot)
            else one
            for one in self.params
        ]
        rows = [list(row) for row in execute(self.sql, params)]
        for at, (converters, column) in self.converters.items():
            for row in rows:
                for convert in converters:
                    row[at] = convert(row[at], column, database)
        return [self.shape(row) for row in rows]


def compiled(build: Callable[[*Arguments], QuerySet[Any, Row]]) -> Callable[[*Arguments], list[Row]]:
    """Turns a function that returns a queryset into one that returns its rows.

    `build` is called once, with stand-ins, so it may use its arguments only as values in lookups. The
    queryset holds whole rows of one model, or a `values_list`.
    """

    @cache
    def statement(*kinds: type) -> _Statement:
        slots: Any = [Slot(position, kind) for position, kind in enumerate(kinds)]
        return _Statement.of(build(*slots))

    @wraps(build)
    def rows(*arguments: *Arguments) -> list[Row]:
        # As in the ORM, an id that no column can hold matches nothing.
        if any(isinstance(value, int) and value.bit_length() > 63 for value in arguments):
            return []
        return statement(*map(type, arguments)).run(arguments)

    return rows
