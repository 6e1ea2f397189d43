"""The plain scan, and the form in which it and the index answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.metric.distances import Distance
from retrieval.engine.metric.formulas import Floats

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Answer:
    positions: NDArray[np.intp]
    """Row numbers, nearest first; of equally near rows the earlier comes first."""
    distances: Floats
    computations: int

    @classmethod
    def ranked(
        cls, positions: NDArray[np.intp], distances: Floats, computations: int, k: int | None = None
    ) -> "Answer":
        if k is not None and k < len(distances):
            near = distances <= np.partition(distances, k - 1)[k - 1]
            positions, distances = positions[near], distances[near]
        order = np.lexsort((positions, distances))[:k]
        return cls(positions[order], distances[order], computations)


def nearest(distance: Distance, rows: Floats, query: Floats, k: int, allowed: Mask | None = None) -> Answer:
    positions = np.arange(len(rows)) if allowed is None else np.flatnonzero(allowed)
    return Answer.ranked(positions, distance(query, rows)[positions], len(rows), k)


def within(distance: Distance, rows: Floats, query: Floats, radius: float) -> Answer:
    distances = distance(query, rows)
    positions = np.flatnonzero(distances <= radius)
    return Answer.ranked(positions, distances[positions], len(rows))
