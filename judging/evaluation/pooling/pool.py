"""One topic's pool as arrays, and MAP as a function of its labels."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Integers = NDArray[np.integer]
Flags = NDArray[np.bool_]

UNJUDGED = -1
"""Labels are 1 for relevant, 0 for not relevant, and this."""


@dataclass(frozen=True)
class Pool:
    rankings: Integers
    """(runs, queries, depth) positions in the pool, best first. -1 pads a short ranking."""
    size: int
    relevant_elsewhere: Integers | int = 0
    """For all queries or for each: relevant labels outside the pool, which AP divides by too."""
    own: Flags | None = None
    """(queries, size): each query's own images, which do not count as relevant for it."""
    looks: Floats | None = field(default=None, repr=False)
    """(size, features) from `looks.describe`, where the images have descriptors."""
    _last_bounds: dict[bytes, tuple[Floats, Floats]] = field(default_factory=dict, init=False, repr=False)
    """A judgment changes one topic, and the others are asked again with the same labels."""

    @classmethod
    def of(cls, rankings: Integers) -> tuple["Pool", Integers]:
        """The pool of rankings that hold any non-negative ids, and the id at each of its positions."""
        ids = np.unique(rankings[rankings >= 0])
        return cls(np.where(rankings >= 0, np.searchsorted(ids, rankings), -1), len(ids)), ids

    @cached_property
    def ranks(self) -> Floats:
        return np.arange(1.0, self.rankings.shape[2] + 1)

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
        runs, queries, _ = self.rankings.shape
        return np.maximum(self.exposure.mean(axis=0), self.rank_prior[-1] / (runs * queries))

    def ranked(self, values: Floats | Flags) -> Floats:
        """(..., size) values laid out as (..., runs, queries, depth), with 0 for padding."""
        padded: Floats = np.concatenate([values, np.zeros((*values.shape[:-1], 1), np.float32)], axis=-1)
        return padded[..., self.rankings]

    def gather(self, by_rank: Floats) -> Floats:
        """(runs, size) means over the queries of values laid out like the rankings."""
        runs, queries, _ = self.rankings.shape
        cells = self.rankings + 1 + (self.size + 1) * np.arange(runs)[:, None, None]
        weights = np.broadcast_to(by_rank, cells.shape)
        sums = np.bincount(cells.ravel(), weights.ravel(), runs * (self.size + 1))
        return sums.reshape(runs, -1)[:, 1:] / queries

    def highest(self, by_rank: Floats) -> Floats:
        """(size,) each image's largest value among values laid out like the rankings."""
        highest = np.zeros(self.size + 1)
        np.maximum.at(highest, self.rankings.ravel(), np.broadcast_to(by_rank, self.rankings.shape).ravel())
        return highest[:-1]

    def precision_sums(self, relevance: Floats) -> Floats:
        """(..., runs, queries) AP's numerator. For independent chances of relevance, its expectation."""
        hits = self.ranked(relevance)
        return (hits * (1 + np.cumsum(hits, axis=-1) - hits)) @ (1 / self.ranks).astype(hits.dtype)

    def count(self, relevance: Floats) -> Floats:
        """(..., queries) AP's denominator."""
        own = np.zeros(self.rankings.shape[1]) if self.own is None else relevance @ self.own.T
        return relevance.sum(axis=-1, keepdims=True) + self.relevant_elsewhere - own

    def _precision_sums_of_many(self, relevance: Floats) -> Floats:
        """The same for (simulations, size). With so many, going rank by rank is five times faster."""
        padded = np.vstack([relevance.T, np.zeros(len(relevance), relevance.dtype)])
        found, sums = np.zeros((2, *self.rankings.shape[:2], len(relevance)), relevance.dtype)
        for rank, positions in enumerate(np.moveaxis(self.rankings, -1, 0), 1):
            found += (hits := padded[positions])
            sums += hits * found / rank
        return np.moveaxis(sums, -1, 0)

    def scores(self, relevant: Flags) -> Floats:
        """(runs,) MAP for (size,) labels, or (simulations, runs) for (simulations, size)."""
        return self.query_scores(relevant).mean(axis=-1)

    def query_scores(self, relevant: Flags) -> Floats:
        """The same before the mean, with the queries along a last axis."""
        relevance: Floats = relevant.astype("f4" if (many := relevant.ndim > 1) else "f8")
        sums = self._precision_sums_of_many(relevance) if many else self.precision_sums(relevance)
        return sums / np.maximum(self.count(relevance), 1)[..., None, :]

    def gains(self, above: Floats, below: Floats) -> Floats:
        """(runs, size): what an image adds to the numerator, given the relevance above and below it."""
        earlier, later = self.ranked(above), self.ranked(below) / self.ranks
        own = (1 + np.cumsum(earlier, axis=-1) - earlier) / self.ranks
        return self.gather(own + later.sum(axis=-1, keepdims=True) - np.cumsum(later, axis=-1))

    def bounds(self, labels: Integers) -> tuple[Floats, Floats]:
        """Per run, limits that MAP keeps however the unjudged images turn out.

        If m of them are relevant, the numerator gains at least the m smallest gains counted alone, and at
        most the m largest counted with every unjudged image above them relevant.
        """
        if (limits := self._last_bounds.get(key := labels.tobytes())) is None:
            self._last_bounds.clear()
            limits = self._last_bounds[key] = self._bounds(labels)
        return limits

    def _bounds(self, labels: Integers) -> tuple[Floats, Floats]:
        known, unjudged = (labels == 1).astype(float), labels == UNJUDGED
        found = np.arange(unjudged.sum() + 1)
        spared = 0 if self.own is None else self.own[:, unjudged].sum(axis=1, keepdims=True)
        largest = self.count(known)[:, None] + found
        smallest = largest - np.minimum(found, spared)
        sums = self.precision_sums(known)

        def scores(gains: Floats, counts: Floats, gain_counts: Floats) -> Floats:
            gained = np.cumsum(np.pad(gains, ((0, 0), (1, 0))), axis=1) / np.maximum(gain_counts, 1)
            return sums @ (1 / np.maximum(counts, 1)) / len(counts) + gained

        least = np.sort(self.gains(known, known)[:, unjudged])
        most = -np.sort(-self.gains(known + unjudged, known)[:, unjudged])
        low, high = scores(least, largest, largest.max(axis=0)), scores(most, smallest, smallest.min(axis=0))
        return low.min(axis=1), np.minimum(high.max(axis=1), 1)
