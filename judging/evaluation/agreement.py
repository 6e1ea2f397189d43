"""Agreement between assessors on binary verdicts. NaN means undefined, as when everyone always says the same.

`counts` is (items, 2): how many said "not relevant" and how many "relevant". Items may have any number of
assessors; those with fewer than two say nothing about agreement and are passed over.
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray


def _overlapping(counts: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    table = np.asarray(counts, float).reshape(-1, 2)
    no, yes = table[table.sum(axis=1) >= 2].T
    return no, yes


def _one_minus(observed: float, expected: float) -> float:
    return float(1 - observed / expected) if expected else math.nan


def cohen_kappa(first: ArrayLike, second: ArrayLike) -> float:
    """For two assessors' verdicts on the same items. Chance follows each one's own rate (Cohen 1960)."""
    a, b = np.asarray(first, bool), np.asarray(second, bool)
    if not a.size:
        return math.nan
    return _one_minus((a != b).mean(), a.mean() * (1 - b.mean()) + b.mean() * (1 - a.mean()))


def fleiss_kappa(counts: ArrayLike) -> float:
    """Fleiss 1971. With unequal numbers of assessors, every item weighs the same."""
    no, yes = _overlapping(counts)
    if not yes.size:
        return math.nan
    raters = no + yes
    rate = (yes / raters).mean()
    return _one_minus((yes * no / (raters * (raters - 1))).mean(), rate * (1 - rate))


def krippendorff_alpha(counts: ArrayLike) -> float:
    """At the nominal level."""
    no, yes = _overlapping(counts)
    pairable = no.sum() + yes.sum()
    return _one_minus((pairable - 1) * (yes * no / (no + yes - 1)).sum(), no.sum() * yes.sum())


def positive_agreement(counts: ArrayLike) -> float:
    """When one assessor says "relevant", the chance that another does: 2a / (2a + b + c) for a pair."""
    no, yes = _overlapping(counts)
    return _one_minus((yes * no).sum(), (yes * (no + yes - 1)).sum())


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a share, sound also for few trials and for shares of 0 or 1."""
    # scipy.stats has it too, but takes a second to load.
    z = NormalDist().inv_cdf(0.975)
    middle, reach = hits + z**2 / 2, z * math.sqrt(hits * (trials - hits) / trials + z**2 / 4)
    return max(0, (middle - reach) / (trials + z**2)), min(1, (middle + reach) / (trials + z**2))
