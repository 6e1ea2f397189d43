"""One topic's pool as arrays, or several of one shape along a first axis."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Integers = NDArray[np.integer]
Flags = NDArray[np.bool_]

UNJUDGED = -1
"""Labels are grades from 0, or this."""


@dataclass(frozen=True)
class Pool:
    rankings: Integers
    """(runs, queries, depth) positions in the pool, best first. -1 pads a short ranking."""
    size: int
    relevant_elsewhere: Integers | int = 0
    """(queries, grades from 1): counts of labels outside the pool, which an ideal ranking holds too.
    A number, or one for each query, counts labels of grade 1."""
    own: Flags | None = None
    """(queries, size): each query's own images, which do not count as relevant for it."""
    looks: Floats | None = field(default=None, repr=False)
    """(size, features) from `looks.describe`, where the images have descriptors."""
    guesses: Floats | None = field(default=None, repr=False)
    """(size,) or (size, sources): models' grades or scores, higher for more relevant, NaN for none."""

    @classmethod
    def of(cls, rankings: Integers) -> tuple["Pool", Integers]:
        """The pool of rankings that hold any non-negative ids, and the id at each of its positions."""
        ids = np.unique(rankings[rankings >= 0])
        return cls(np.where(rankings >= 0, np.searchsorted(ids, rankings), -1), len(ids)), ids

    @cached_property
    def ranks(self) -> Floats:
        return np.arange(1.0, self.rankings.shape[-1] + 1)

    @cached_property
    def rank_prior(self) -> Floats:
        """Each rank's share in AP: its own precision, and its part in those below."""
        weight = 1 + np.cumsum(1 / self.ranks[::-1])[::-1]
        return weight / weight.sum()

    @cached_property
    def exposure(self) -> Floats:
        """(runs, size): how much of each run's score rests on each image."""
        return self.gather(self.rank_prior)

    @cached_property
    def weight(self) -> Floats:
        """(size,) the mean exposure, kept positive for images that only runs not given here have pooled."""
        runs, queries, _ = self.rankings.shape[-3:]
        return np.maximum(self.exposure.mean(axis=-2), self.rank_prior[-1] / (runs * queries))

    @cached_property
    def cells(self) -> Integers:
        """The rankings as positions among the images of all topics."""
        if self.rankings.ndim == 3:
            return self.rankings
        starts = self.size * np.arange(len(self.rankings))[:, None, None, None]
        return np.where(self.rankings >= 0, self.rankings + starts, -1)

    def ranked(self, values: Floats | Flags) -> Floats:
        """(size,) values laid out like the rankings, with 0 for padding."""
        return np.append(values, 0.0)[self.cells]

    def gather(self, by_rank: Floats) -> Floats:
        """(runs, size) means over the queries of values laid out like the rankings."""
        *rows, queries, _ = self.rankings.shape
        count = int(np.prod(rows))
        cells = self.rankings + 1 + (self.size + 1) * np.arange(count).reshape(*rows, 1, 1)
        weights = np.broadcast_to(by_rank, cells.shape)
        sums = np.bincount(cells.ravel(), weights.ravel(), count * (self.size + 1))
        return sums.reshape(*rows, -1)[..., 1:] / queries

    def highest(self, by_rank: Floats) -> Floats:
        """(size,) each image's largest value among values laid out like one topic's rankings."""
        highest = np.zeros(self.size + 1)
        np.maximum.at(highest, self.rankings.ravel(), np.broadcast_to(by_rank, self.rankings.shape).ravel())
        return highest[:-1]
