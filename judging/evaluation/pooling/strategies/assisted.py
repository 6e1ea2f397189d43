"""Three draws mixed: to tell close runs apart, to narrow the intervals, and to check the classifier."""

import numpy as np

from ..classifier import Guesses
from ..pool import UNJUDGED, Floats
from ..sample import Progress
from .base import Strategy

TELLING, NARROWING, CHECKING = 0.55, 0.35, 0.1
GREED = 3
HEAVIEST = 1e6


def weigh(topic: Progress, guesses: Guesses | None) -> Floats:
    assert guesses
    unjudged = topic.labels == UNJUDGED
    mixture = (
        (TELLING, _telling(topic, guesses) ** GREED),
        (NARROWING, guesses.stakes),
        (CHECKING, np.sqrt(topic.pool.weight)),
    )
    parts = [share * weights / max(weights[unjudged].sum(), 1e-200) for share, weights in mixture]
    # Once nothing is at stake in the unjudged images, a judged one's weight beside theirs has no limit.
    return np.minimum(np.sum(parts, axis=0), HEAVIEST)


def _telling(topic: Progress, guesses: Guesses) -> Floats:
    """An image's share in the doubt about each pair of runs, summed over the pairs that might still swap."""
    deviations = guesses.deviations
    still_open = deviations[..., topic.labels == UNJUDGED].reshape(len(deviations), -1)
    covariance = still_open @ still_open.T
    variances = np.maximum(np.add.outer(*[covariance.diagonal()] * 2) - 2 * covariance, 1e-12)
    pairs = np.exp(-(np.subtract.outer(guesses.scores, guesses.scores) ** 2) / (4 * variances)) / variances
    pairs[variances <= 1e-12] = 0
    laplacian = np.diag(pairs.sum(axis=1)) - pairs
    return np.maximum((deviations * np.tensordot(laplacian, deviations, 1)).sum(axis=(0, 1)), 0)


STRATEGY = Strategy(
    "assisted",
    "Assisted",
    "Learns which pictures best tell the runs apart, and mixes them with random ones. Gives intervals.",
    weigh,
    random=True,
    adaptive=True,
    guided=True,
)
