"""Results that are kept for as long as the object that they were computed from."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

MOST_KEPT = 200


@dataclass(frozen=True)
class Remembering:
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if (result := self._memory.get(key)) is None:
            if len(self._memory) >= MOST_KEPT:
                self._memory.clear()
            result = self._memory[key] = compute()
        return result
