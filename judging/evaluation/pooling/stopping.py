"""Whether judging could stop because the leader is known, however often that is asked."""

from dataclasses import dataclass

import numpy as np

from .pool import Floats

WRONG_STOPS = 0.05
TYPICAL_GAP = 0.05


@dataclass(frozen=True)
class Lead:
    leader: int
    rival: int
    """The run that the leader is least sure to beat."""
    low: float
    high: float
    """Limits on the leader's MAP minus the rival's that hold at all looks at once."""

    @property
    def settled(self) -> bool:
        return self.low > 1e-12


def margin(error: Floats, risk: float) -> Floats:
    """Half the width of Robbins' normal-mixture confidence sequence, at a standard error of `error`."""
    variance = np.maximum(error**2, 1e-30)
    ratio = variance / TYPICAL_GAP**2
    return np.sqrt(variance * (1 + ratio) * (np.log1p(1 / ratio) - 2 * np.log(risk)))


def lead(leader: int, gap: Floats, error: Floats, slack: Floats, limits: Floats) -> Lead | None:
    """`gap` and `error` are the sampled topics' part in the leader's advantage over each run.

    `slack` holds the rest of each run's MAP at its lowest and highest, and `limits` its certain bounds.
    """
    rivals = np.delete(np.arange(len(gap)), leader)
    if not len(rivals):
        return None
    # A wrong stop needs one of the other runs to pass the truly best one, so they share the risk.
    width = margin(error, WRONG_STOPS / len(rivals))
    surely = limits[0, leader] - limits[1], limits[1, leader] - limits[0]
    low = np.clip(gap - width + slack[0, leader] - slack[1], *surely)
    high = np.clip(gap + width + slack[1, leader] - slack[0], *surely)
    rival = int(rivals[low[rivals].argmin()])
    return Lead(leader, rival, float(low[rival]), float(high[rival]))
