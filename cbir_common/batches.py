from collections.abc import Iterator
from typing import Any, TypeVar

Sliceable = TypeVar("Sliceable", bound=Any)

SQL_LIST_SIZE = 5000
"""Well inside the number of values that any database takes in one statement."""


def batched(items: Sliceable, size: int = SQL_LIST_SIZE) -> Iterator[Sliceable]:
    return (items[start : start + size] for start in range(0, len(items), size))
