"""Measures for pools that are only partly judged."""

from dataclasses import replace

import numpy as np

from judging.evaluation.measures.base import CUTOFF, family
from judging.evaluation.rankings import Rankings, ratio

SMOOTHING = 1e-5


def _not_relevant_above(rankings: Rankings) -> np.ndarray:
    return rankings.running_sum(rankings.label >= 0)[rankings.hits] - rankings.hit_number


@family("bpref", "Binary preference")
def bpref(rankings: Rankings) -> np.ndarray:
    """The sum over relevant results of 1 − min(n, R) / min(N, R), divided by R. N images are labelled not
    relevant, n of them above the result. Unjudged results are ignored.
    """
    relevant = rankings.relevant[rankings.hit_query]
    most = np.minimum(rankings.not_relevant[rankings.hit_query], relevant)
    penalty = ratio(np.minimum(_not_relevant_above(rankings), relevant), most)
    return ratio(rankings.sum_hits(1 - penalty), rankings.relevant)


@family("gm_bpref", "Geometric mean bpref", summary="geometric")
def geometric_bpref(rankings: Rankings) -> np.ndarray:
    """The geometric mean of bpref, each floored at 0.00001."""
    return bpref.compute(rankings)


@family("infAP", "Inferred AP")
def inferred_average_precision(rankings: Rankings) -> np.ndarray:
    """AP where the pooled but unjudged results above a relevant one are taken to be relevant as often as
    the judged ones above it. It assumes that the judged images are a uniform sample of the pool.
    """
    pooled_above = rankings.running_sum(np.ones(len(rankings.label), dtype=int))[rankings.hits] - 1
    relevant_above = rankings.hit_number - 1
    share = (relevant_above + SMOOTHING) / (relevant_above + _not_relevant_above(rankings) + 2 * SMOOTHING)
    return ratio(rankings.sum_hits((1 + pooled_above * share) / rankings.hit_rank), rankings.relevant)


def _judged_and_returned(rankings: Rankings, k: int) -> tuple[np.ndarray, np.ndarray]:
    judged = rankings.sum_pooled((rankings.label >= 0) & (rankings.rank <= k))
    return judged, np.minimum(rankings.retrieved, k)


@family("judged", "Share judged", CUTOFF)
def judged(rankings: Rankings, k: int) -> np.ndarray:
    """The share of the results down to rank k that have a label."""
    return ratio(*_judged_and_returned(rankings, k))


@family("unj", "Share unjudged", replace(CUTOFF, defaults=(5, 10, 20)), higher_is_better=False)
def unjudged(rankings: Rankings, k: int) -> np.ndarray:
    """Results without a label among the first k, divided by k."""
    labelled, returned = _judged_and_returned(rankings, k)
    return (returned - labelled) / k
