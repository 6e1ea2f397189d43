"""Paired tests and intervals. Scores are (runs, units) arrays, a unit being a topic or a query."""

import math
from collections.abc import Iterator
from itertools import permutations

import numpy as np

ALPHA = 0.05
TRIALS = 10_000
EXACT_UP_TO = 2**16
TOLERANCE = 1e-9
CELLS_AT_ONCE = 2_000_000


def fewest_units(comparisons: int = 1) -> int:
    """With fewer, even a run that wins on every unit cannot reach ALPHA in a randomisation test."""
    return math.ceil(math.log2(2 * comparisons / ALPHA))


def randomisation(differences: np.ndarray, trials: int = TRIALS, seed: int = 0) -> np.ndarray:
    """Two-sided p for each row of differences: exact up to 16 units, else (count + 1) / (trials + 1)."""
    differences = np.atleast_2d(differences)
    units = differences.shape[1]
    observed = np.abs(differences.sum(axis=1)) - TOLERANCE * np.abs(differences).sum(axis=1)

    def as_extreme(flips: np.ndarray) -> np.ndarray:
        return np.count_nonzero(np.abs((1.0 - 2.0 * flips) @ differences.T) >= observed, axis=0)

    if 2**units <= EXACT_UP_TO:
        # Flipping every sign gives the same sum, so the last unit's sign can stay as it is.
        patterns = np.arange(2 ** max(units - 1, 0))
        return as_extreme(patterns[:, None] >> np.arange(units) & 1) / len(patterns)
    random = np.random.default_rng(seed)
    counts = [
        as_extreme(random.integers(2, size=(batch, units), dtype=bool))
        for batch in _batches(trials, max(differences.shape))
    ]
    return (np.sum(counts, axis=0) + 1) / (trials + 1)


def paired_t(differences: np.ndarray) -> np.ndarray:
    """Two-sided p for each row. NaN for a single unit, and for a constant lead, which has no variance."""
    from scipy.special import stdtr

    differences = np.atleast_2d(differences)
    units = differences.shape[1]
    if units < 2:
        return np.full(len(differences), np.nan)
    mean, error = np.abs(differences.mean(axis=1)), _standard_error(differences)
    t = mean / np.where(error > TOLERANCE * mean, error, np.nan)
    return np.where(differences.any(axis=1), 2 * stdtr(units - 1, -t), 1.0)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down correction. NaN stays NaN, and counts as a comparison."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


def randomised_tukey(scores: np.ndarray, trials: int = TRIALS, seed: int = 0) -> np.ndarray:
    """(runs, runs) p: how often shuffling each unit's scores among the runs spreads their totals as far."""
    runs, units = scores.shape
    exact = math.lgamma(runs + 1) * (units - 1) <= math.log(EXACT_UP_TO) + TOLERANCE
    if exact:
        orders = np.array(list(permutations(range(runs)))) if units > 1 else None
        totals = scores[None, :, 0]
        for unit in scores.T[1:]:
            totals = (totals[:, None] + unit[orders]).reshape(-1, runs)
        spreads = np.ptp(totals, axis=1)
    else:
        random = np.random.default_rng(seed)
        shuffled = (
            random.permuted(np.tile(scores.T, (batch, 1, 1)), axis=2)
            for batch in _batches(trials, scores.size)
        )
        spreads = np.concatenate([np.ptp(batch.sum(axis=1), axis=1) for batch in shuffled])
    sums = scores.sum(axis=1)
    gaps = np.abs(sums[:, None] - sums) - TOLERANCE * np.abs(scores).max() * units
    counts = len(spreads) - np.searchsorted(np.sort(spreads), gaps)
    return counts / len(spreads) if exact else (counts + 1) / (trials + 1)


def margin_of_error(scores: np.ndarray) -> np.ndarray:
    """Half the width of each row's 95% t interval for the mean. NaN for a single unit."""
    from scipy.special import stdtrit

    units = scores.shape[1]
    if units < 2:
        return np.full(len(scores), np.nan)
    return stdtrit(units - 1, 1 - ALPHA / 2) * _standard_error(scores)


def _standard_error(scores: np.ndarray) -> np.ndarray:
    return scores.std(axis=1, ddof=1) / math.sqrt(scores.shape[1])


def _batches(trials: int, cells_per_trial: int) -> Iterator[int]:
    size = max(CELLS_AT_ONCE // cells_per_trial, 1)
    return (min(size, trials - start) for start in range(0, trials, size))
