"""Tries an index against the scan, on queries that it does not hold."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from retrieval.engine.metric import scan
from retrieval.engine.metric.distances import Distance
from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.index import MetricIndex
from retrieval.engine.metric.scan import Answer, Mask
from retrieval.engine.metric.table import PivotTable

QUERIES_BY_NEIGHBOURS = {10: 100, 30: 20, 100: 10, 1000: 10}


@dataclass(frozen=True)
class Answers:
    answers: list[Answer]
    seconds: float
    """Processor time per query, which other work on the machine disturbs less than it does wall time."""

    @classmethod
    def timed(cls, search: Callable[[Floats], Answer], queries: Floats) -> "Answers":
        start = time.thread_time()
        answers = [search(query) for query in queries]
        return cls(answers, (time.thread_time() - start) / len(queries))


@dataclass(frozen=True)
class Trial:
    neighbours: int
    queries: int
    recall: float
    distance_share: float
    """Distances computed, those to the pivots included, as a share of the rows searched."""
    seconds: float
    scan_seconds: float


def recall(found: Answer, truth: Answer) -> float:
    """A row as near as the last true neighbour counts as one, so that ties do not matter."""
    return float((found.distances <= truth.distances[-1]).sum() / len(truth.distances))


def scanned(
    distance: Distance, rows: Floats, queries: Floats, k: int, allowed: Mask | None = None
) -> Answers:
    return Answers.timed(lambda query: scan.nearest(distance, rows, query, k, allowed), queries)


def run(index: MetricIndex, queries: Floats, truth: Answers, k: int, allowed: Mask | None = None) -> Trial:
    found = Answers.timed(lambda query: index.nearest(query, k, allowed), queries)
    searched = len(index.rows) if allowed is None else int(allowed.sum())
    return Trial(
        k,
        len(queries),
        float(np.mean([recall(*pair) for pair in zip(found.answers, truth.answers, strict=True)])),
        float(np.mean([answer.computations for answer in found.answers])) / searched,
        found.seconds,
        truth.seconds,
    )


class HeldOut:
    """A table's held-out rows as queries among its other rows. One scan serves every modifier tried."""

    def __init__(self, table: PivotTable, rows: Floats) -> None:
        self.table, self.rows = table, rows
        self.allowed = np.ones(len(rows), bool)
        self.allowed[table.held_out] = False
        self._truths: dict[int, Answers] = {}

    def trials(self, index: MetricIndex) -> list[Trial]:
        return [self._trial(index, k, count) for k, count in QUERIES_BY_NEIGHBOURS.items()]

    def _trial(self, index: MetricIndex, k: int, count: int) -> Trial:
        queries = self.rows[self.table.held_out[:count]]
        if k not in self._truths:
            self._truths[k] = scanned(self.table.distance, self.rows, queries, k, self.allowed)
        return run(index, queries, self._truths[k], k, self.allowed)
