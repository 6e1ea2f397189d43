from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

SQL_LIST_SIZE = 5000
"""Well inside the number of values that any database takes in one statement."""


def batched(items: Sequence[T], size: int = SQL_LIST_SIZE) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
