"""Descriptor weights learned from labels, shrunk toward the default while the labels are few.

Every mix on a lattice is tried. Its prior is Dirichlet-multinomial, whose mean is exactly the default, and
its likelihood grows exponentially with its mean average precision times the strength of the evidence. The
learned weights are the posterior mean.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.feedback.evidence import Evidence

MOST_MIXES = 100
PRIOR_CONCENTRATION = 8.0
SHARPNESS = 2.0
RESAMPLES = 24
NORMAL_95 = 1.96


@cache
def lattice(descriptors: int) -> NDArray[np.intp]:
    """Every way to share up to ten steps among the descriptors, with fewer steps when they are many."""
    steps = next((n for n in range(10, 1, -1) if math.comb(n + descriptors - 1, n) <= MOST_MIXES), 1)
    slots = steps + descriptors - 1
    return np.array([np.diff([-1, *bars, slots]) - 1 for bars in combinations(range(slots), descriptors - 1)])


def mixes(descriptors: int) -> NDArray[np.float32]:
    steps = lattice(descriptors)
    return (steps / steps[0].sum()).astype(np.float32)


def posterior(precision: NDArray, strength: NDArray, default: NDArray) -> NDArray[np.float64]:
    """The belief in each mix, as (samples, mixes), from `Evidence.precision` and `Evidence.strength`."""
    steps = lattice(len(default))
    log_gamma = np.vectorize(math.lgamma)
    concentration = PRIOR_CONCENTRATION * np.maximum(default, 1e-6).astype(float)
    prior = (log_gamma(steps + concentration) - log_gamma(steps + 1)).sum(axis=1)
    log_belief = prior + SHARPNESS * strength[:, None] * np.nan_to_num(precision)
    belief = np.exp(log_belief - log_belief.max(axis=1, keepdims=True))
    return belief / belief.sum(axis=1, keepdims=True)


def learn(evidence: Evidence, default: NDArray) -> NDArray[np.float64]:
    """Weights that sum to 1. Without both relevant and non-relevant labels they are the default."""
    return _beliefs(evidence, default, np.ones((1, evidence.items)))[0] @ mixes(len(default))


@dataclass(frozen=True)
class Estimate:
    weights: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def estimate(evidence: Evidence, default: NDArray) -> Estimate:
    """The learned weights with a 95% range, which is wide both when labels are few and when they disagree."""
    resampled = np.random.default_rng(0).exponential(size=(RESAMPLES, evidence.items))
    beliefs = _beliefs(evidence, default, np.vstack([np.ones(evidence.items), resampled]))
    candidates = mixes(len(default))
    weights = beliefs[0] @ candidates
    # A posterior that sits on one lattice point still says nothing about the gap to the next.
    rounding = 1 / (12 * lattice(len(default))[0].sum() ** 2)
    margin = NORMAL_95 * np.sqrt(beliefs[1:].mean(axis=0) @ (candidates - weights) ** 2 + rounding)
    return Estimate(weights, np.clip(weights - margin, 0, 1), np.clip(weights + margin, 0, 1))


def _beliefs(evidence: Evidence, default: NDArray, counts: NDArray) -> NDArray[np.float64]:
    return posterior(evidence.precision(mixes(len(default)), counts), evidence.strength(counts), default)
