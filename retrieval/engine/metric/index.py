"""Nearest-neighbour and range queries that prune with the modified distance and rank by the raw one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.modifiers import Modifier
from retrieval.engine.metric.preparation import ROUNDING
from retrieval.engine.metric.scan import Answer, Mask
from retrieval.engine.metric.table import LEVELS, PivotTable

Positions = NDArray[np.intp]

GUESSES_PER_NEIGHBOUR = 4
EXTRA_GUESSES_PER_ROW = 0.002
PRUNING_PIVOTS = 32
"""Only the pivots nearest the query prune: the others rule out too little to pay for reading them."""


@dataclass(frozen=True)
class Windows:
    """For some pivots, the levels at which a row can lie and still be within the radius."""

    pivots: Positions
    low: NDArray[np.uint16]
    width: NDArray[np.uint16]

    def keep(self, levels: NDArray[np.uint16], among: Mask) -> Positions:
        inside = among.copy()
        for pivot, low, width in zip(self.pivots, self.low, self.width, strict=True):
            # A level below the window wraps round to a large number, so one comparison tests both ends.
            inside &= levels[pivot] - low <= width
        return np.flatnonzero(inside)

    def keep_few(self, levels: NDArray[np.uint16], among: Positions) -> Positions:
        theirs = levels.take(self.pivots[:, None] * levels.shape[1] + among)
        return among[(theirs - self.low[:, None] <= self.width[:, None]).all(axis=0)]


class MetricIndex:
    def __init__(self, table: PivotTable, rows: Floats, modifier: Modifier) -> None:
        self.table, self.rows = table, rows
        self._pivot_rows = rows[table.pivots]
        self._curve = np.maximum.accumulate(modifier(np.minimum(np.arange(LEVELS + 3) / LEVELS, 1)))

    def nearest(self, query: Floats, k: int, allowed: Mask | None = None) -> Answer:
        """The k nearest of the allowed rows.

        The likeliest rows are measured first and unconditionally. That makes the radius small at once, and
        keeps most true neighbours out of the reach of a triangle that does not hold.
        """
        table = self.table
        raw, prepared, computations = self._to_pivots(query)
        waiting = np.ones(len(table), bool) if allowed is None else allowed.copy()
        positions, distances = table.pivots[waiting[table.pivots]], raw[waiting[table.pivots]]
        waiting[table.pivots] = False

        guess = table.embedding.guess(prepared[None], table.places)[0]
        guess[~waiting] = np.inf
        left = int(np.count_nonzero(waiting))
        batch = _smallest(guess, min(GUESSES_PER_NEIGHBOUR * k + int(EXTRA_GUESSES_PER_ROW * left), left))
        waiting[batch] = False
        queue, size, radius = None, len(batch), np.inf
        while len(batch):
            positions = np.concatenate([positions, batch])
            distances = np.concatenate([distances, table.distance(query, self.rows, batch)])
            computations += len(batch)
            if len(distances) < k:
                break
            before, radius = radius, np.partition(distances, k - 1)[k - 1]
            if queue is None:
                queue = self._windows(prepared, radius).keep(table.levels, waiting)
                queue = queue[np.argsort(guess[queue])]
            elif radius < before:
                queue = self._windows(prepared, radius).keep_few(table.levels, queue)
            batch, queue, size = queue[:size], queue[size:], size * 3
        return Answer.ranked(positions, distances, computations, k)

    def within(self, query: Floats, radius: float) -> Answer:
        """The rows whose raw distance from the query is at most `radius`."""
        raw, prepared, computations = self._to_pivots(query)
        waiting = np.ones(len(self.table), bool)
        waiting[self.table.pivots] = False
        candidates = self._windows(prepared, radius).keep(self.table.levels, waiting)
        positions = np.concatenate([self.table.pivots, candidates])
        distances = np.concatenate([raw, self.table.distance(query, self.rows, candidates)])
        near = distances <= radius
        return Answer.ranked(positions[near], distances[near], computations + len(candidates))

    def _to_pivots(self, query: Floats) -> tuple[Floats, Floats, int]:
        """The raw distances, the prepared ones, and how many computations they took."""
        distance, preparation = self.table.distance, self.table.preparation
        raw = distance(query, self._pivot_rows)
        if preparation.symmetric:
            return raw, preparation.scale(raw), len(raw)
        return (
            raw,
            preparation.scale(np.minimum(raw, distance.towards(query, self._pivot_rows))),
            2 * len(raw),
        )

    def _windows(self, prepared: Floats, radius: float) -> Windows:
        """Solves |f(query, pivot) − f(row, pivot)| ≤ f(radius) for the row's distance to the pivot.

        So the modifier is never applied to the table. Every rounding widens the window.
        """
        pivots = np.argsort(prepared)[:PRUNING_PIVOTS]
        level = (prepared[pivots] * LEVELS).astype(np.intp)
        reach = self._curve[int(self.table.preparation.scale(radius) * LEVELS) + 2] + ROUNDING
        low = np.maximum(self._curve.searchsorted(self._curve[level] - reach) - 1, 0)
        high = np.minimum(self._curve.searchsorted(self._curve[level + 1] + reach, "right"), LEVELS)
        return Windows(pivots, low.astype(np.uint16), (high - low).astype(np.uint16))


def _smallest(values: Floats, count: int) -> Positions:
    if not count:
        return np.empty(0, np.intp)
    # Selecting a value is several times as fast as selecting its position.
    return np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
