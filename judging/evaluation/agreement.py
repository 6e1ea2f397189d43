"""Agreement between assessors. NaN means undefined, as when everyone always says the same.

`counts` is (items, grades): how many gave each grade, from 0 ("not relevant") up. Items may have any number
of assessors; those with fewer than two say nothing about agreement and are passed over.

Kappas weigh a disagreement by the square of the difference in grade, and alpha is ordinal. With two grades
that is the plain kappa and the nominal alpha.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def _one_minus(observed: Floats, expected: Floats) -> Floats:
    return 1 - observed / np.where(expected > 0, expected, np.nan)


def _outer(first: Floats, second: Floats) -> Floats:
    return first[..., :, None] * second[..., None, :]


def _weighed(tables: Floats, places: Floats | None = None) -> Floats:
    """Sums (groups, grades, grades) by the squared distance between the grades' places."""
    places = np.arange(tables.shape[-1], dtype=float) if places is None else places
    return (tables * (places[..., :, None] - places[..., None, :]) ** 2).sum(axis=(-2, -1))


@dataclass(frozen=True)
class Overlap:
    """What the figures need of each group of items. The arrays are (groups, grades, grades)."""

    pairs: Floats
    """Ordered pairs of two assessors' grades for one item."""
    coincidences: Floats
    """The same, weighed so that each verdict counts once."""
    shares: Floats
    """The same, weighed so that each item counts once."""

    @classmethod
    def of(cls, counts: ArrayLike, groups: ArrayLike = 0) -> "Overlap":
        """`groups` numbers each item's group from 0."""
        table = np.asarray(counts, float)
        table = table if table.ndim == 2 else table.reshape(-1, 2)
        group, grades = np.broadcast_to(groups, len(table)), table.shape[1]
        raters = table.sum(axis=1)
        others = np.where(raters > 1, raters - 1, np.inf)
        sums = np.zeros((3, group.max(initial=0) + 1, grades, grades))
        for first in range(grades):
            for second in range(first + 1):
                pairs = table[:, first] * (table[:, second] - (first == second))
                weighings = pairs, pairs / others, pairs / (others * (others + 1))
                for total, weights in zip(sums, weighings, strict=True):
                    total[:, first, second] = total[:, second, first] = np.bincount(
                        group, weights, len(total)
                    )
        return cls(*sums)

    @classmethod
    def of_pairs(cls, tables: ArrayLike) -> "Overlap":
        """From tables as `cohen_kappas` takes them."""
        pairs = np.asarray(tables, float) + np.swapaxes(tables, 1, 2)
        return cls(pairs, pairs, pairs / 2)

    @property
    def items(self) -> Floats:
        return self.shares.sum(axis=(1, 2)).round()

    def fleiss_kappa(self) -> Floats:
        """Fleiss 1971. With unequal numbers of assessors, every item weighs the same."""
        return cohen_kappas(self.shares)

    def krippendorff_alpha(self) -> Floats:
        totals = self.coincidences.sum(axis=2)
        ranks = totals.cumsum(axis=1) - totals / 2
        observed = (totals.sum(axis=1) - 1) * _weighed(self.coincidences, ranks)
        return _one_minus(observed, _weighed(_outer(totals, totals), ranks))

    def positive_agreement(self, threshold: int = 1) -> Floats:
        """When one assessor says "relevant", the chance that another does: 2a / (2a + b + c) for a pair."""
        after_yes = self.pairs[:, threshold:]
        return _one_minus(after_yes[:, :, :threshold].sum(axis=(1, 2)), after_yes.sum(axis=(1, 2)))


def cohen_kappas(tables: ArrayLike) -> Floats:
    """From (pairs, grades, grades): the number of items by the first assessor's grade and the second's."""
    cells = np.asarray(tables, float)
    expected = _weighed(_outer(cells.sum(axis=2), cells.sum(axis=1)))
    return _one_minus(cells.sum(axis=(1, 2)) * _weighed(cells), expected)


def cohen_kappa(first: ArrayLike, second: ArrayLike) -> float:
    """For two assessors' grades of the same items. Chance follows each one's own rates (Cohen 1960, 1968)."""
    grades = np.array([first, second], int)
    table = np.zeros((size := grades.max(initial=1) + 1, size))
    np.add.at(table, tuple(grades), 1)
    return cohen_kappas([table]).item()


def fleiss_kappa(counts: ArrayLike) -> float:
    return Overlap.of(counts).fleiss_kappa().item()


def krippendorff_alpha(counts: ArrayLike) -> float:
    return Overlap.of(counts).krippendorff_alpha().item()


def positive_agreement(counts: ArrayLike, threshold: int = 1) -> float:
    return Overlap.of(counts).positive_agreement(threshold).item()


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a share, sound also for few trials and for shares of 0 or 1."""
    # scipy.stats has it too, but takes a second to load.
    z = NormalDist().inv_cdf(0.975)
    middle, reach = hits + z**2 / 2, z * math.sqrt(hits * (trials - hits) / trials + z**2 / 4)
    return max(0, (middle - reach) / (trials + z**2)), min(1, (middle + reach) / (trials + z**2))
