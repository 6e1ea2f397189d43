"""Paging through a list that changes while it is read. A page number would skip what has moved up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from cbir_common.errors import InputError

M = TypeVar("M", bound=Model)


@dataclass
class KeysetPage(Generic[M]):
    rows: list[M]
    earlier: int
    """How many rows come before these."""
    total: int
    before: list[str]
    """The `before` of the previous page's address. Empty for the first page."""
    after: list[str]

    def __iter__(self) -> Iterator[M]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def end(self) -> int:
        return self.earlier + len(self.rows)


def keyset_page(request: HttpRequest, items: QuerySet[M], order: Sequence[str], size: int) -> KeysetPage[M]:
    """The rows just `after` or `before` the place in the address, or the first if there are none.

    `order` names fields of the model that are never null, as for `order_by`. The last one is unique.
    """
    items, backwards = items.order_by(*order), [_reversed(name) for name in order]
    rows: list[M] = []
    if after := request.GET.getlist("after"):
        rows = list(_beyond(items, order, after)[:size])
    elif before := request.GET.getlist("before"):
        rows = list(_beyond(items, backwards, before).reverse()[:size])[::-1]
        rows = rows if len(rows) == size else []
    if not (rows := rows or list(items[:size])):
        return KeysetPage([], 0, 0, [], [])
    first, last = ([str(getattr(row, name.lstrip("-"))) for name in order] for row in (rows[0], rows[-1]))
    earlier = _beyond(items, backwards, first).count()
    return KeysetPage(rows, earlier, items.count(), first if earlier else [], last)


def _reversed(name: str) -> str:
    return name[1:] if name.startswith("-") else f"-{name}"


def _beyond(items: QuerySet[M], order: Sequence[str], place: Sequence[str]) -> QuerySet[M]:
    beyond = Q()
    level: dict[str, Any] = {}
    try:
        for name, value in zip(order, place, strict=True):
            field = name.lstrip("-")
            beyond |= Q(**level, **{f"{field}__{'gt' if name == field else 'lt'}": value})
            level[field] = value
        return items.filter(beyond)
    except (ValueError, ValidationError) as error:
        raise InputError("This address names no place in the list.") from error
