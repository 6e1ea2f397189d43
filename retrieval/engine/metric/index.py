"""Nearest-neighbour and range queries that prune with the modified distance and rank by the raw one."""

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.metric.distances import BLOCK_ROWS
from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.modifiers import Modifier
from retrieval.engine.metric.preparation import ROUNDING
from retrieval.engine.metric.scan import Answer, Mask
from retrieval.engine.metric.table import LEVELS, PivotTable

GUESSES_PER_NEIGHBOUR = 4
FIRST_BATCH = 16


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
        raw, prepared, computations = self._to_pivots(query)
        guess = self.table.embedding.guess(prepared[None], self.table.places)[0]
        waiting = np.ones(len(guess), bool) if allowed is None else allowed.copy()
        usable = waiting[self.table.pivots]
        positions, distances = self.table.pivots[usable], raw[usable]
        waiting[self.table.pivots] = False

        guess[~waiting] = np.inf
        batch = _smallest(guess, min(GUESSES_PER_NEIGHBOUR * k, int(np.count_nonzero(waiting))))
        waiting[batch] = False
        queue, size = None, max(FIRST_BATCH, k)
        while len(batch):
            positions = np.concatenate([positions, batch])
            distances = np.concatenate([distances, self._measure(query, batch)])
            computations += len(batch)
            if len(distances) < k:
                break
            low, width = self._windows(prepared, np.partition(distances, k - 1)[k - 1])
            if queue is None:
                queue = self._survivors(low, width, waiting)
                queue = queue[np.argsort(guess[queue])]
            elif len(queue):
                queue = self._still_inside(queue, low, width)
            batch, queue, size = queue[:size], queue[size:], size * 3
        return Answer.ranked(positions, distances, computations, k)

    def within(self, query: Floats, radius: float) -> Answer:
        """The rows whose raw distance from the query is at most `radius`."""
        raw, prepared, computations = self._to_pivots(query)
        waiting = np.ones(len(self.table), bool)
        waiting[self.table.pivots] = False
        candidates = self._survivors(*self._windows(prepared, radius), waiting)
        positions = np.concatenate([self.table.pivots, candidates])
        distances = np.concatenate([raw, self._measure(query, candidates)])
        near = distances <= radius
        return Answer.ranked(positions[near], distances[near], computations + len(candidates))

    def _to_pivots(self, query: Floats) -> tuple[Floats, Floats, int]:
        distance, preparation = self.table.distance, self.table.preparation
        raw = distance(query, self._pivot_rows)
        if preparation.symmetric:
            return raw, preparation.scale(raw), len(raw)
        return raw, preparation.scale(np.minimum(raw, distance.towards(query, self._pivot_rows))), 2 * len(raw)

    def _measure(self, query: Floats, positions: NDArray[np.intp]) -> Floats:
        blocks = np.split(positions, range(BLOCK_ROWS, len(positions), BLOCK_ROWS))
        return np.concatenate([self.table.distance(query, self.rows[block]) for block in blocks])

    def _windows(self, prepared: Floats, radius: float) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
        """Per pivot, the first level and the number of further ones at which a row can be within the radius.

        |f(query, pivot) − f(row, pivot)| ≤ f(radius) is solved for the row's distance, so the modifier is
        never applied to the table. Every rounding widens the window.
        """
        level = (prepared * LEVELS).astype(np.intp)
        reach = self._curve[int(self.table.preparation.scale(radius) * LEVELS) + 2] + ROUNDING
        low = np.maximum(self._curve.searchsorted(self._curve[level] - reach) - 1, 0)
        high = np.minimum(self._curve.searchsorted(self._curve[level + 1] + reach, "right"), LEVELS)
        return low.astype(np.uint16), (high - low).astype(np.uint16)

    def _survivors(self, low: NDArray[np.uint16], width: NDArray[np.uint16], among: Mask) -> NDArray[np.intp]:
        inside = among.copy()
        for levels, first, further in zip(self.table.levels, low, width, strict=True):
            # A level below the window wraps round to a large number, so one comparison tests both ends.
            inside &= levels - first <= further
        return np.flatnonzero(inside)

    def _still_inside(
        self, positions: NDArray[np.intp], low: NDArray[np.uint16], width: NDArray[np.uint16]
    ) -> NDArray[np.intp]:
        levels = self.table.levels.take(positions, axis=1)
        return positions[(levels - low[:, None] <= width[:, None]).all(axis=0)]


def _smallest(values: Floats, count: int) -> NDArray[np.intp]:
    if not count:
        return np.empty(0, np.intp)
    # Selecting a value is several times as fast as selecting its position.
    return np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
