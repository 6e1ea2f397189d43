"""The measures that have an estimate. Each is a weighted sum over the ranks, perhaps over an ideal one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from judging.evaluation.measures import graded, precision
from judging.evaluation.measures.base import Measure
from judging.evaluation.rankings import Rankings

from .pool import UNJUDGED, Floats, Integers

ESTIMATED = "map, AP@k, nDCG, nDCG@k, P@k, recall@k, success@k and recip_rank"


@dataclass(frozen=True)
class Target:
    counted: Literal["gain", "precision", "first"]
    """What a result adds: its gain, the number of hits down to it, or 1 if it is the first hit."""
    discount: Literal["none", "rank", "log"]
    ideal: Literal["none", "count", "log"]
    """The sum is divided by nothing, by the number of relevant images, or by the ideal DCG."""
    cut: float = np.inf
    ideal_cut: float = np.inf
    scale: float = 1
    gains: tuple[float, ...] = (0, 1)
    """For each grade. Higher grades have the last."""

    @cached_property
    def values(self) -> Floats:
        """The distinct gains, from 0 up. Grades with the same gain are one class to the classifier."""
        return np.unique(np.array(self.gains, float))

    @cached_property
    def steps(self) -> Floats:
        return np.diff(self.values)

    def classes(self, labels: Integers) -> Integers:
        by_grade = np.searchsorted(self.values, self.gains)
        return np.where(labels == UNJUDGED, UNJUDGED, by_grade.take(labels, mode="clip"))

    def weights(self, ranks: Floats) -> Floats:
        divisor = {"none": 1, "rank": ranks, "log": np.log2(ranks + 1)}[self.discount]
        return self.scale * (ranks <= self.cut) / divisor

    def best(self, counts: Floats) -> Floats:
        """The ideal sum for so many images of gain 1. Counts need not be whole."""
        counts = np.clip(counts, 0, self.ideal_cut)
        if self.ideal != "log":
            return counts
        ranks = np.arange(int(counts.max(initial=0)) + 2)
        return np.interp(counts, ranks, np.append(0, np.cumsum(1 / np.log2(ranks[1:] + 1))))


MAP = Target("precision", "rank", "count")


def target_of(measure: Measure, top_grade: int = 1, threshold: int = 1) -> Target | None:
    """None for a measure that has no estimate. `threshold` is the lowest relevant grade."""
    family, options, k = measure.family, measure.options, measure.value or np.inf
    depth = measure.depth or np.inf
    target = {
        precision.average_precision: MAP,
        precision.average_precision_at: MAP,
        precision.attainable_average_precision: replace(MAP, ideal_cut=depth) if measure.depth else None,
        precision.precision: Target("gain", "none", "none", scale=1 / k),
        precision.recall: Target("gain", "none", "count"),
        precision.success: Target("first", "none", "none"),
        precision.reciprocal_rank: Target("first", "rank", "none"),
        graded.ndcg: Target("gain", "log", "log"),
        graded.ndcg_at: Target("gain", "log", "log", ideal_cut=k),
    }.get(family)
    level = threshold if options.level is None else options.level
    grades = np.arange(max(top_grade, level) + 1)
    one_of_each = Rankings.graded(grades[None], np.ones((1, len(grades)), int))
    gains = options.of(one_of_each).label if family.graded else grades >= level
    if not target or options.judged_only or gains[0] or not gains.any():
        return None
    return replace(target, cut=min(k, depth), gains=tuple(gains.astype(float).tolist()))
