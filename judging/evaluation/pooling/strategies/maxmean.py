"""The MaxMean bandit of Losada, Parapar and Barreiro (2016), with each run's ranking of a query as an arm."""

import numpy as np

from ..classifier import Guesses
from ..pool import UNJUDGED, Floats
from ..sample import Progress
from .base import Strategy


def weigh(topic: Progress, _: Guesses | None) -> Floats:
    """An arm's mean reward, as it would be if the unjudged images above this one were all misses."""
    pool = topic.pool
    hits = pool.ranked(topic.labels == 1).sum(axis=-1, keepdims=True)
    pulls = pool.ranked(topic.labels != UNJUDGED).sum(axis=-1, keepdims=True)
    ahead = np.cumsum(pool.ranked(topic.labels == UNJUDGED), axis=-1)
    return pool.highest((1 + hits) / (1 + pulls + np.maximum(ahead, 1)))


STRATEGY = Strategy(
    "maxmean",
    "MaxMean",
    "Follows the runs that have found the most relevant pictures so far. Gives only bounds.",
    weigh,
    adaptive=True,
)
