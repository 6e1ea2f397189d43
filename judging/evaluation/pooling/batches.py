"""Topics of like shape as whole arrays, and a measure as a function of their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from .pool import UNJUDGED, Flags, Floats, Integers, Pool
from .sample import Progress
from .targets import Target

MOST_IMAGES = 6000
"""In a batch of several topics."""


def batches_of(topics: Sequence[Progress], target: Target) -> list["Batch"]:
    """For topics with the same runs."""
    shapes = [
        (topic.pool.rankings.shape[1], bool((topic.labels != UNJUDGED).any()), topic.pool.size)
        for topic in topics
    ]

    def parts() -> Iterator[list[int]]:
        largest_first = sorted(range(len(topics)), key=shapes.__getitem__, reverse=True)
        for _, alike in groupby(largest_first, lambda at: shapes[at][:2]):
            places, start = list(alike), 0
            while start < len(places):
                count = max(MOST_IMAGES // max(shapes[places[start]][2], 1), 1)
                yield places[start : start + count]
                start += count

    return [Batch(target, np.array(places), [topics[at] for at in places]) for places in parts()]


def stacked(arrays: Sequence[Floats], fill: float = 0, shape: Sequence[int] = ()) -> Floats:
    """Along a new first axis, each padded at its ends to `shape`, or else to the largest."""
    shape = shape or np.max([array.shape for array in arrays], axis=0, initial=1).tolist()
    whole = np.full((len(arrays), *shape), fill, np.result_type(*{array.dtype for array in arrays}))
    for at, array in enumerate(arrays):
        whole[at][tuple(slice(length) for length in array.shape)] = array
    return whole


@dataclass(frozen=True)
class Batch:
    """Short pools are padded with images that no run returns and that are judged not relevant."""

    target: Target
    places: Integers
    """Of the topics among all."""
    topics: Sequence[Progress]

    @cached_property
    def pool(self) -> Pool:
        return Pool(stacked([topic.pool.rankings for topic in self.topics], -1), self.real.shape[1])

    @cached_property
    def real(self) -> Flags:
        """(topics, size)"""
        sizes = np.array([topic.pool.size for topic in self.topics])
        return np.arange(sizes.max(initial=1)) < sizes[:, None]

    def padded(self, rows: Sequence[Floats], fill: float = 0) -> Floats:
        """(topics, size) from a value for each image of each topic."""
        values = np.concatenate(rows)
        whole = np.full(self.real.shape + values.shape[1:], fill, values.dtype)
        whole[self.real] = values
        return whole

    @cached_property
    def classes(self) -> Integers:
        return self.target.classes(self.padded([topic.labels for topic in self.topics]).astype(int))

    @cached_property
    def unjudged(self) -> Flags:
        return self.classes == UNJUDGED

    @cached_property
    def drawn(self) -> Flags:
        if (self.unjudged == self.real).all():
            return np.zeros_like(self.real)
        return self.padded([topic.sample.drawn(topic.labels) for topic in self.topics])

    @cached_property
    def undecided(self) -> Flags:
        return self.padded([np.zeros(topic.pool.size, bool) | topic.undecided for topic in self.topics])

    @cached_property
    def own(self) -> Floats | None:
        """(topics, queries, size)"""
        owns = [topic.pool.own for topic in self.topics]
        if all(own is None for own in owns):
            return None
        shape = self.pool.rankings.shape[2], self.pool.size
        return stacked([np.zeros((0, 0), bool) if own is None else own for own in owns], 0, shape).astype(
            "f4"
        )

    @cached_property
    def elsewhere(self) -> Floats:
        """(topics, queries, levels): labels outside the pool that reach each class above the lowest."""
        queries, given = self.pool.rankings.shape[2], [one.pool.relevant_elsewhere for one in self.topics]
        counts = stacked(
            [
                np.zeros((queries, 1)) + (one if np.ndim(one) == 2 else np.reshape(one, (-1, 1)))
                for one in given
            ]
        )
        return counts @ self.reaches(self.target.classes(np.arange(1, counts.shape[2] + 1)))

    def reaches(self, classes: Integers) -> Floats:
        """With a last axis of levels: 1 for each class above the lowest that an image reaches."""
        return (classes[..., None] > np.arange(len(self.target.steps))).astype(float)

    def counts(self, reached: Floats, level: int) -> Floats:
        """(topics, queries, sets) images of a level, for (topics, size, sets) that say which reach it."""
        counts = reached.sum(axis=1, keepdims=True) + self.elsewhere[..., level, None].astype(reached.dtype)
        return counts if self.own is None else counts - self.own @ reached

    def sums(self, gains: Floats) -> Floats:
        """(topics, runs, queries, sets) numerators for (topics, size, sets) gains, or their expectations."""
        sets, counted = gains.shape[2], self.target.counted
        padded = np.vstack([gains.reshape(-1, sets), np.zeros(sets, gains.dtype)])
        sums = np.zeros((*self.pool.rankings.shape[:3], sets), gains.dtype)
        factor = np.ones_like(sums)
        for rank, weight in enumerate(np.trim_zeros(self.target.weights(self.pool.ranks)).tolist()):
            hits = padded[self.pool.cells[..., rank]]
            sums += weight * (hits if counted == "gain" else hits * factor)
            if counted == "precision":
                factor += hits
            elif counted == "first":
                factor *= 1 - hits
        return sums

    def ideals(self, classes: Integers, kind: str = "f8") -> Floats:
        """(topics, 1, queries, sets) denominators for (topics, size, sets) classes, and never 0."""
        target = self.target
        if target.ideal == "none":
            return np.ones((1, 1, 1, 1), kind)
        ideal = sum(
            step * target.best(self.counts((classes > level).astype(kind), level))
            for level, step in enumerate(target.steps)
        )
        return np.maximum(ideal, target.steps[0]).astype(kind)[:, None]

    def scores(self, classes: Integers, kind: str = "f8") -> Floats:
        """(topics, runs, queries, sets) for (topics, size, sets) classes."""
        return self.sums(self.target.values.astype(kind)[classes]) / self.ideals(classes, kind)

    def known_scores(self) -> Floats:
        """(topics, runs, queries) with the unjudged images as not relevant."""
        return self.scores(np.maximum(self.classes, 0)[..., None])[..., 0]

    def gains(self, above: Floats, below: Floats) -> Floats:
        """(topics, runs, size): what a gain of 1 adds to the numerator, given the gains above and below."""
        pool, weights = self.pool, self.target.weights(self.pool.ranks)
        if self.target.counted == "gain":
            return pool.gather(weights)
        earlier, later = pool.ranked(above), pool.ranked(below)
        if self.target.counted == "precision":
            own, later = (1 + np.cumsum(earlier, axis=-1) - earlier) * weights, later * weights
            return pool.gather(own + later.sum(axis=-1, keepdims=True) - np.cumsum(later, axis=-1))
        missed, otherwise = np.ones_like(earlier), np.zeros_like(later)
        missed[..., 1:] = np.cumprod(1 - earlier[..., :-1], axis=-1)
        for rank in range(len(weights) - 1, 0, -1):
            hit = later[..., rank]
            otherwise[..., rank - 1] = hit * weights[rank] + (1 - hit) * otherwise[..., rank]
        return pool.gather(missed * (weights - otherwise))
