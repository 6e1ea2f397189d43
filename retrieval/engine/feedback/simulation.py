"""Rounds of feedback, with known labels playing the user."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.feedback.marks import Marks
from retrieval.engine.feedback.strategies import refine, without
from retrieval.engine.search import Query, Search
from retrieval.engine.spaces import Rows


@dataclass(frozen=True)
class Round:
    """Both rankings leave out everything marked so far, so neither gains by repeating what it was told."""

    marks: Marks
    refined: Rows
    unrefined: Rows


def rounds(
    search: Search, query: Query, relevant: NDArray[np.bool_], strategy: str, per_round: int, top: int
) -> Iterator[Round]:
    """Round 0 has no marks. Each later one marks the first results of the last, as `relevant` says by row."""
    rows: Rows = np.empty(0, np.intp)
    while True:
        marks = Marks(rows, relevant[rows])
        refined = refine(search, query, marks, top, strategy).ranking.rows
        yield Round(marks, refined, without(search, marks).rank([query], top)[0].rows)
        rows = np.r_[rows, refined[:per_round]]
