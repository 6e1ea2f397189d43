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
MANY_UNITS = 200
"""Above this, only the DRAWN units that differ most are shuffled, and the rest sum to a normal."""
DRAWN = 32


def fewest_units(comparisons: int = 1) -> int:
    """With fewer, even a run that wins on every unit cannot reach ALPHA in a randomisation test."""
    return math.ceil(math.log2(2 * comparisons / ALPHA))


def randomisation(differences: np.ndarray, trials: int = TRIALS, seed: int = 0) -> np.ndarray:
    """Two-sided p for each row of differences: exact up to 16 units, else (count + 1) / (trials + 1)."""
    differences = np.atleast_2d(differences)
    units = differences.shape[1]
    sums = differences.sum(axis=1)
    observed = np.abs(sums) - TOLERANCE * np.abs(differences).sum(axis=1)

    def as_extreme(flips: np.ndarray) -> np.ndarray:
        return np.count_nonzero(np.abs(sums - 2 * (flips.astype(float) @ differences.T)) >= observed, axis=0)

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


def randomisation_of_many(differences: np.ndarray, trials: int = TRIALS, seed: int = 0) -> np.ndarray:
    """`randomisation` in a time that hardly grows with the units.

    None of the rest is larger than a drawn one, so they add up to something normal where they matter.
    """
    sizes = np.partition(np.abs(differences), -DRAWN, axis=1)
    rest, drawn = sizes[:, :-DRAWN], np.sort(sizes[:, -DRAWN:], axis=1)
    random = np.random.default_rng(seed)
    signs = 1 - 2.0 * random.integers(2, size=(trials, DRAWN), dtype=bool)
    sums = signs @ drawn.T + random.standard_normal((trials, 1)) * np.sqrt((rest**2).sum(axis=1))
    observed = np.abs(differences.sum(axis=1)) - TOLERANCE * sizes.sum(axis=1) - _smallest(rest)
    return (np.count_nonzero(np.abs(sums) >= observed, axis=0) + 1) / (trials + 1)


def _smallest(sizes: np.ndarray) -> np.ndarray:
    """Of each row's values above 0. Scores such as P@10 move in these steps, which a normal sum lacks."""
    return np.where(sizes.any(axis=-1), np.where(sizes > 0, sizes, np.inf).min(axis=-1), 0)


def paired_t(differences: np.ndarray) -> np.ndarray:
    """Two-sided p for each row. NaN for a single unit, and for a constant lead, which has no variance."""
    differences = np.atleast_2d(differences)
    return stratified_t(differences, np.array([differences.shape[1]]))


def stratified_t(differences: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`paired_t` for units in fixed groups of `sizes`, so that only the spread within groups is error.

    The degrees of freedom are Satterthwaite's. NaN if a group has one unit, which shows no spread.
    """
    from scipy.special import stdtr

    if sizes.min() < 2:
        return np.full(len(differences), np.nan)
    starts = sizes.cumsum() - sizes
    means = np.add.reduceat(differences, starts, axis=1) / sizes
    squares = np.add.reduceat((differences - means.repeat(sizes, axis=1)) ** 2, starts, axis=1)
    variances = squares / (sizes - 1) * sizes
    total, error = np.abs(differences.sum(axis=1)), np.sqrt(variances.sum(axis=1))
    error = np.where(error > TOLERANCE * total, error, np.nan)
    freedom = error**4 / np.maximum((variances**2 / (sizes - 1)).sum(axis=1), np.finfo(float).tiny)
    return np.where(differences.any(axis=1), 2 * stdtr(freedom, -total / error), 1.0)


def with_doubt(p: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """p for differences that are themselves estimates, with a standard error of `doubt` times their size.

    The test's own variance is read from p as if it were normal, and the two variances are added.
    """
    from scipy.special import ndtr, ndtri

    if not doubt.any():
        return p
    z = -ndtri(np.maximum(p, np.finfo(float).tiny) / 2)
    return np.where(doubt == 0, p, 2 * ndtr(-z / np.hypot(1, z * doubt)))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down correction. NaN stays NaN, and counts as a comparison."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


def holm_level(p: np.ndarray) -> float:
    """The level at which Holm's steps stop. An interval at this level leaves out 0 just where they reject."""
    return ALPHA / max(1, int(np.count_nonzero(~(holm(p) < ALPHA))))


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
        spreads = np.ptp(_shuffled_totals(scores, trials, np.random.default_rng(seed)), axis=1)
    counts = _spread_as_far(scores, spreads)
    return counts / len(spreads) if exact else (counts + 1) / (trials + 1)


def tukey_of_many(scores: np.ndarray, trials: int = TRIALS, seed: int = 0) -> np.ndarray:
    """`randomised_tukey` in the manner of `randomisation_of_many`."""
    variances, random = scores.var(axis=0, ddof=1), np.random.default_rng(seed)
    order = np.argsort(variances, kind="stable")
    rest, totals = order[:-DRAWN], _shuffled_totals(scores[:, order[-DRAWN:]], trials, random)
    # Shuffled totals differ from each other as independent ones with this variance would.
    totals += random.standard_normal(totals.shape) * np.sqrt(variances[rest].sum())
    step = _smallest(np.ptp(scores[:, rest], axis=0).round(12)) * (1 if len(scores) == 2 else 0.5)
    return (_spread_as_far(scores, np.ptp(totals, axis=1) + step) + 1) / (trials + 1)


def _shuffled_totals(scores: np.ndarray, trials: int, random: np.random.Generator) -> np.ndarray:
    batches = (np.tile(scores.T, (batch, 1, 1)) for batch in _batches(trials, scores.size))
    return np.concatenate([random.permuted(batch, axis=2).sum(axis=1) for batch in batches])


def _spread_as_far(scores: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    sums = scores.sum(axis=1)
    gaps = np.abs(sums[:, None] - sums) - TOLERANCE * np.abs(scores).max() * scores.shape[1]
    return len(spreads) - np.searchsorted(np.sort(spreads), gaps)


def margin_of_error(scores: np.ndarray, level: float = ALPHA) -> np.ndarray:
    """Half the width of each row's t interval for the mean, by default at 95%. NaN for a single unit."""
    from scipy.special import stdtrit

    units = scores.shape[1]
    if units < 2:
        return np.full(len(scores), np.nan)
    return stdtrit(units - 1, 1 - level / 2) * (scores.std(axis=1, ddof=1) / math.sqrt(units))


def _batches(trials: int, cells_per_trial: int) -> Iterator[int]:
    size = max(CELLS_AT_ONCE // cells_per_trial, 1)
    return (min(size, trials - start) for start in range(0, trials, size))
