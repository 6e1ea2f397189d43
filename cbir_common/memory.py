"""Keeping results in memory: for as long as what they were computed from, or within a number of bytes."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, is_dataclass
from typing import Any, TypeVar

T = TypeVar("T")

MOST_KEPT = 200


def size_of(value: Any) -> int:
    """Roughly, in bytes. Arrays are what counts, also inside lists and dataclasses."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if is_dataclass(value):
        return sum(map(size_of, vars(value).values()))
    parts = value if isinstance(value, list | tuple) else ()
    return sys.getsizeof(value) + sum(map(size_of, parts))


@dataclass(frozen=True, eq=False)
class Remembering:
    _memory: dict[Hashable, tuple[Any, int]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if (kept := self._memory.get(key)) is None:
            if len(self._memory) >= MOST_KEPT:
                self.forget()
            kept = self._memory[key] = (result := compute()), size_of(result)
        return kept[0]

    def remembers(self, key: Hashable) -> bool:
        return key in self._memory

    def forget(self) -> None:
        self._memory.clear()

    @property
    def remembered_bytes(self) -> int:
        return sum(size for _, size in list(self._memory.values())) if self._memory else 0


class Cache:
    """Drops what was used longest ago to stay within `most_bytes`. Nothing is computed under its lock.

    The newest entry stays even if it is larger: whoever asked for it holds it anyway.
    """

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """A new entry counts for nothing until it is weighed."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
        made = make()
        with self._lock:
            return self._entries.setdefault(key, (made, 0))[0]

    def weigh(self, key: Hashable, value: Any, size: int) -> None:
        with self._lock:
            self._entries[key] = value, size
            self._entries.move_to_end(key)
            while len(self._entries) > 1 and self.nbytes > self.most_bytes:
                self._entries.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()

    @property
    def nbytes(self) -> int:
        return sum(size for _, size in self._entries.values())
