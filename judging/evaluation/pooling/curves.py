"""How well each strategy does as the share judged grows, over repeated replays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .estimates import Intervals
from .pool import Floats, Pool
from .replay import Truth, full_scores, kendall_tau, replay
from .stopping import CLOSE, Lead
from .strategies.base import Strategy
from .targets import MAP, Target

GOOD_TAU = 0.9


@dataclass(frozen=True)
class Curves:
    """Each field has a value for each share of the pool."""

    tau: Floats
    """Between the runs' order by estimated and by full scores."""
    topic_tau: Floats
    """The same within each topic, averaged."""
    bias: Floats
    error: Floats
    """The mean absolute error."""
    width: Floats
    coverage: Floats
    topic_width: Floats
    topic_coverage: Floats
    stopped: Floats
    """Whether there has been a verdict, at this look or an earlier one."""
    stopped_wrongly: Floats

    @classmethod
    def mean(cls, replays: Sequence["Curves"]) -> "Curves":
        return cls(*np.mean([list(vars(one).values()) for one in replays], axis=0))


def trace(
    strategy: Strategy,
    pools: Sequence[Pool],
    truth: Truth,
    shares: Sequence[float],
    seed: int = 0,
    page: int = 1,
    target: Target = MAP,
) -> Curves:
    by_topic, full = full_scores(pools, truth, target)
    rows, stopped, wrongly = [], False, False
    for look in replay(strategy, pools, truth, shares, seed, page, target):
        mean, lead = look.estimates.mean, look.estimates.lead
        if lead and lead.decided:
            stopped, wrongly = True, wrongly or _is_wrong(lead, full)
        topics = np.mean(
            [_compare(*pair) for pair in zip(look.estimates.topics, by_topic, strict=True)], axis=0
        )
        (tau, *overall), errors = _compare(mean, full), mean.estimate - full
        rows.append(
            [tau, topics[0], errors.mean(), np.abs(errors).mean(), *overall, *topics[1:], stopped, wrongly]
        )
    return Curves(*np.array(rows, float).T)


def _is_wrong(verdict: Lead, full: Floats) -> bool:
    behind = full.max() - full[verdict.leader]
    return bool(
        behind > 0 if verdict.settled else max(behind, full[verdict.leader] - full[verdict.rival]) >= CLOSE
    )


def _compare(scores: Intervals, full: Floats) -> tuple[float, float, float]:
    covered = (scores.low - 1e-9 <= full) & (full <= scores.high + 1e-9)
    return kendall_tau(scores.estimate, full), float((scores.high - scores.low).mean()), float(covered.mean())


def share_needed(shares: Sequence[float], taus: Sequence[float] | Floats) -> float | None:
    """The share from which tau stays good, interpolated between the looks. None if it does not end good."""
    poor = np.flatnonzero(np.asarray(taus) < GOOD_TAU)
    if not len(poor):
        return shares[0]
    last = poor[-1]
    return (
        None
        if last == len(shares) - 1
        else float(np.interp(GOOD_TAU, taus[last : last + 2], shares[last : last + 2]))
    )
