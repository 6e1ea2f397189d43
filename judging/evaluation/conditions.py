"""What scores depend on besides labels and runs. Exported qrels say it in the field trec_eval ignores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FIELD = re.compile(r"top([1-9]\d{0,3})(\+own)?(?:\+rel([1-9]))?")


def field(depth: int, own_left_out: bool, threshold: int = 1) -> str:
    return f"top{depth}{'+own' if own_left_out else ''}{f'+rel{threshold}' if threshold > 1 else ''}"


@dataclass(frozen=True)
class Conditions:
    depth: int
    own_left_out: np.ndarray  # (queries,)
    threshold: int = 1  # the lowest grade that is relevant

    @classmethod
    def of(cls, fields: Sequence[str]) -> "Conditions | None":
        """From each query's field. None unless all state the same depth and threshold, as one study's do."""
        stated = [match for text in fields if (match := FIELD.fullmatch(text))]
        if len(stated) < len(fields) or len({(match[1], match[3]) for match in stated}) != 1:
            return None
        return cls(int(stated[0][1]), np.array([bool(match[2]) for match in stated]), int(stated[0][3] or 1))
