"""Do a topic's own weights help? Learned on some images, and scored on others.

Queries of a topic share their labels, so the images are split, and the queries with them. In each fold all
three contenders rank the same held-out images for the same held-out examples: the topic's own weights, equal
weights, and the best single set for all topics, which is learned without that fold as well.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.feedback.evidence import Evidence
from retrieval.engine.feedback.weights import NORMAL_95, mixes, posterior

FOLDS = 4
RESAMPLES = 100
FEWEST_OF_EACH = 12
"""Below this many relevant or non-relevant labels a bootstrap's interval cannot be trusted."""


@dataclass(frozen=True)
class Gain:
    mean: float
    error: float
    """The standard error, by resampling both images and examples. That errs on the large side, which also
    covers the overlap of the folds' training images."""

    @property
    def low(self) -> float:
        return self.mean - NORMAL_95 * self.error

    @property
    def high(self) -> float:
        return self.mean + NORMAL_95 * self.error

    @property
    def p_value(self) -> float:
        return math.erfc(abs(self.mean) / self.error / math.sqrt(2)) if self.error else 1.0


@dataclass(frozen=True)
class HeldOutScores:
    """Held-out MAP of the three contenders, and the gain of the topic's own weights over the other two."""

    own: float
    equal: float
    single: float
    over_equal: Gain
    over_single: Gain


@dataclass(frozen=True)
class Learned:
    own: NDArray[np.float64]
    """(topics, samples, descriptors)"""
    single: NDArray[np.float64]
    """(samples, descriptors)"""


def is_enough(evidence: Evidence) -> bool:
    return bool(min(evidence.relevant.sum(), (~evidence.relevant).sum()) >= FEWEST_OF_EACH)


def learn_all(topics: Sequence[Evidence], counts: Sequence[NDArray], default: NDArray) -> Learned:
    """Each topic's weights and the single set, from each sample of the topics' items."""
    candidates = mixes(len(default))
    precision = [topic.precision(candidates, some) for topic, some in zip(topics, counts, strict=True)]
    strength = [topic.strength(some) for topic, some in zip(topics, counts, strict=True)]
    own = [posterior(*pair, default) @ candidates for pair in zip(precision, strength, strict=True)]
    pooled = posterior(np.nan_to_num(precision).mean(axis=0), np.sum(strength, axis=0), default)
    return Learned(np.array(own), pooled @ candidates)


def compare(
    topics: Sequence[Evidence], folds: Sequence[NDArray], default: NDArray
) -> list[HeldOutScores | None]:
    """`folds` gives each topic's items a number below FOLDS; an image has the same one in every topic."""
    held_out = [numbers == np.arange(FOLDS)[:, None] for numbers in folds]
    learned = learn_all(topics, [(~test).astype(float) for test in held_out], default)
    random = np.random.default_rng(0)
    return [
        score(topic, test, own, learned.single, random)
        for topic, test, own in zip(topics, held_out, learned.own, strict=True)
    ]


def score(
    topic: Evidence, held_out: NDArray, own: NDArray, single: NDArray, random: np.random.Generator
) -> HeldOutScores | None:
    """Score each fold's weights on that fold. None when fewer than two folds hold an example to score."""
    counts = np.vstack([np.ones(topic.items), random.exponential(size=(RESAMPLES, topic.items))])
    equal = np.full(own.shape[1], 1 / own.shape[1])
    by_fold = [
        topic.among(test).precision(np.array([mine, equal, shared]), counts[:, test])
        for test, mine, shared in zip(held_out, own, single, strict=True)
    ]
    usable = [fold for fold in by_fold if not np.isnan(fold).any()]
    if len(usable) < 2:
        return None
    precision = np.mean(usable, axis=0)
    gains = precision[:, :1] - precision[:, 1:]
    over_equal, over_single = (Gain(float(gain[0]), float(gain[1:].std())) for gain in gains.T)
    own_map, equal_map, single_map = precision[0].tolist()
    return HeldOutScores(own_map, equal_map, single_map, over_equal, over_single)


def overall(outcomes: Sequence[HeldOutScores]) -> HeldOutScores:
    """The mean over these topics. Its interval does not speak for topics that were not studied."""

    def mean(gains: list[Gain]) -> Gain:
        error = math.hypot(*(gain.error for gain in gains))
        return Gain(sum(gain.mean for gain in gains) / len(gains), error / len(gains))

    own, equal, single = np.mean([(each.own, each.equal, each.single) for each in outcomes], axis=0).tolist()
    over_equal = mean([each.over_equal for each in outcomes])
    return HeldOutScores(own, equal, single, over_equal, mean([each.over_single for each in outcomes]))
