"""The MPEG-7 rank measures (Manjunath et al. 2001). All are undefined for a query with no relevant image."""

import numpy as np

from judging.evaluation.measures.base import UNBOUNDED, Measure, Parameter, family
from judging.evaluation.rankings import Rankings

FACTOR = Parameter("factor", (4,), low=1)
MISS_PENALTY = 1.25


def _relevant(rankings: Rankings) -> np.ndarray:
    return np.where(rankings.relevant > 0, rankings.relevant, np.nan)


def window(rankings: Rankings, factor: float) -> np.ndarray:
    """K, the last rank at which a relevant image counts as found."""
    most = max(rankings.most_relevant, rankings.relevant.max(initial=0))
    return np.minimum(factor * rankings.relevant, 2 * most)


def cut_short(measure: Measure, rankings: Rankings) -> np.ndarray:
    """The queries whose ranking stops before K with relevant images still to find."""
    if not measure.family.uses_most_relevant or measure.value is None:
        return np.zeros(len(rankings), dtype=bool)
    rankings = measure.view(rankings)
    return (rankings.retrieved < window(rankings, measure.value)) & (rankings.found < rankings.relevant)


@family(
    "AVR average_rank",
    "Average rank",
    FACTOR,
    bounds=UNBOUNDED,
    higher_is_better=False,
    uses_most_relevant=True,
)
def average_rank(rankings: Rankings, factor: float) -> np.ndarray:
    """The mean rank of the relevant images. One that is missing or below rank K counts as 1.25 · K.
    K = min(factor · R, 2 · GTM), and GTM is the largest R of all queries.
    """
    last = window(rankings, factor)
    found = rankings.sum_hits(rankings.hit_rank * (rankings.hit_rank <= last[rankings.hit_query]))
    missed = rankings.relevant - rankings.found_within(last)
    return (found + missed * MISS_PENALTY * last) / _relevant(rankings)


@family(
    "modified_retrieval_rank",
    "Modified retrieval rank",
    FACTOR,
    bounds=UNBOUNDED,
    higher_is_better=False,
    uses_most_relevant=True,
)
def modified_retrieval_rank(rankings: Rankings, factor: float) -> np.ndarray:
    """AVR − (1 + R) / 2, which is 0 for a perfect ranking."""
    return average_rank.compute(rankings, factor) - (1 + rankings.relevant) / 2


@family(
    "ANMRR NMRR",
    "Average normalised modified retrieval rank",
    FACTOR,
    higher_is_better=False,
    uses_most_relevant=True,
)
def normalised_rank(rankings: Rankings, factor: float) -> np.ndarray:
    """The modified retrieval rank divided by 1.25 · K − (1 + R) / 2: 0 is best, 1 worst. A ranking that
    stops before rank K is charged for every relevant image that it might have found further down.
    """
    worst = MISS_PENALTY * window(rankings, factor) - (1 + rankings.relevant) / 2
    return modified_retrieval_rank.compute(rankings, factor) / worst


@family("ARR retrieval_rate", "Average retrieval rate", Parameter("alpha", (1,), low=1))
def retrieval_rate(rankings: Rankings, alpha: float) -> np.ndarray:
    """Relevant results among the first alpha · R, divided by R."""
    return rankings.found_within(alpha * rankings.relevant) / _relevant(rankings)
