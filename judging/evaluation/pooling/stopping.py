"""Whether judging could stop, however often that is asked, and how far off that is."""

from dataclasses import dataclass

import numpy as np

from .pool import Floats

WRONG_STOPS = 0.05
TYPICAL_GAP = 0.05
CLOSE = 0.01
"""Runs that differ by less are level."""
DECILES = np.array([-1.28, -0.84, -0.52, -0.25, 0, 0.25, 0.52, 0.84, 1.28])
"""Of a standard normal distribution."""
EXHAUSTION = 1.5
"""The error falls as this power of the number of images left, beside the root of the number judged."""


@dataclass(frozen=True)
class Gaps:
    """Each run minus each other."""

    centre: Floats
    """(2, runs, runs): corrected, with what has only bounds at its lowest and at its highest."""
    error: Floats
    limits: Floats
    """(2, runs, runs): certain."""

    def within(self, width: Floats) -> Floats:
        return np.clip(self.centre + np.array([-width, width]), *self.limits)


@dataclass(frozen=True)
class Lead:
    leader: int
    rival: int
    """The closest run that might be `CLOSE` above the leader, or else the one it is least sure to beat."""
    low: float
    high: float
    """Limits on the leader's score minus the rival's that hold at all looks at once."""
    more: int | None = None
    """About how many more judgments a verdict needs. None where there are only bounds."""

    @property
    def settled(self) -> bool:
        return self.low > 1e-12

    @property
    def level(self) -> bool:
        """The two differ by less than `CLOSE`, and no other run is that far above the leader."""
        return not self.settled and self.low > -CLOSE and self.high < CLOSE

    @property
    def decided(self) -> bool:
        return self.settled or self.level


def margin(error: Floats, risk: float) -> Floats:
    """Half the width of Robbins' normal-mixture confidence sequence, at a standard error of `error`."""
    variance = np.maximum(error**2, 1e-30)
    ratio = variance / TYPICAL_GAP**2
    return np.sqrt(variance * (1 + ratio) * (np.log1p(1 / ratio) - 2 * np.log(risk)))


def lead(leader: int, gaps: Gaps, counts: tuple[int, int] | None) -> Lead | None:
    """`counts` is the numbers of judged and unjudged images, where there are draws."""
    rivals = np.delete(np.arange(len(gaps.error)), leader)
    if not len(rivals):
        return None
    # A wrong stop needs one of the other runs to pass the truly best one, so they share the risk.
    risk = WRONG_STOPS / len(rivals)
    low, high = gaps.within(margin(gaps.error, risk))[:, leader, rivals]
    gap, error = gaps.centre[:, leader, rivals].mean(axis=0), gaps.error[leader, rivals]
    # While limits are wide, the widest belong to runs that are merely unlike the leader.
    at = np.where(low <= -CLOSE, gap, np.inf).argmin() if low.min() <= -CLOSE else low.argmin()
    found = leader, int(rivals[at]), float(low[at]), float(high[at])
    if Lead(*found).decided:
        return Lead(*found, 0)
    return Lead(*found, _more(gap[low <= 0], error[low <= 0], risk, *counts) if counts else None)


def _more(gap: Floats, error: Floats, risk: float, judged: int, unjudged: int) -> int:
    """For each rival the median over the gaps that it may truly have, and of those the largest."""
    more = np.geomspace(1, unjudged, 200)
    shrunk = np.sqrt(judged / (judged + more)) * np.maximum(1 - more / unjudged, 0) ** EXHAUSTION
    true_gap = np.abs(gap[:, None] + error[:, None] * DECILES)
    allowed = np.median(np.maximum(true_gap, CLOSE - true_gap), axis=1)
    enough = (margin(error[:, None] * shrunk, risk) < allowed[:, None]).all(axis=0)
    return min(int(float(f"{np.ceil(more[enough.argmax()]):.2g}")), unjudged)
