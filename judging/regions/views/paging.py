"""Paging through a "worst first" list, whose entries move or leave as they are corrected."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import Any

from django.http import HttpRequest

from cbir_common.errors import InputError
from cbir_common.paging import KeysetPage


def sorted_page(
    request: HttpRequest, items: Sequence[Any], key: Callable[[Any], tuple[Any, ...]], size: int
) -> KeysetPage[Any]:
    """Like `keyset_page`, for items in memory that are sorted by a unique `key`."""
    try:
        after, before = (tuple(map(json.loads, request.GET.getlist(name))) for name in ("after", "before"))
        start = bisect_right(items, after, key=key) if after else bisect_left(items, before, key=key) - size
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError("This address names no place in the list.") from error
    start = start if 0 < start < len(items) else 0
    if not (rows := list(items[start : start + size])):
        return KeysetPage([], 0, 0, [], [])
    first, last = ([json.dumps(part) for part in key(row)] for row in (rows[0], rows[-1]))
    return KeysetPage(rows, start, len(items), first if start else [], last)
