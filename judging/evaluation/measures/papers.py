"""The measures of image retrieval papers. They leave a query with no positive out of the mean."""

from dataclasses import replace

import numpy as np

from judging.evaluation.measures.base import CUTOFF, family
from judging.evaluation.rankings import Rankings, ratio


def _per_positive(rankings: Rankings, values: np.ndarray) -> np.ndarray:
    return np.where(rankings.relevant, ratio(rankings.sum_hits(values), rankings.relevant), np.nan)


@family("AP_trapezoid", "Mean average precision by trapezoids")
def trapezoid_average_precision(rankings: Rankings) -> np.ndarray:
    """As Oxford, Paris and Holidays compute it: at each relevant result, the mean of the precision there and
    just before it (1 at the first rank); summed and divided by R. Undefined where R is 0.
    """
    before = np.where(rankings.hit_rank > 1, ratio(rankings.hit_number - 1, rankings.hit_rank - 1), 1)
    return _per_positive(rankings, (before + rankings.hit_precision) / 2)


@family("MAP@R", "MAP at R")
def average_precision_at_r(rankings: Rankings) -> np.ndarray:
    """The sum of the precision at each relevant result within the first R, divided by R (Musgrave et al.
    2020). Undefined where R is 0.
    """
    within = rankings.hit_rank <= rankings.relevant[rankings.hit_query]
    return _per_positive(rankings, rankings.hit_precision * within)


@family("mP", "Mean precision", replace(CUTOFF, defaults=(1, 5, 10)))
def revisited_precision(rankings: Rankings, k: int) -> np.ndarray:
    """Precision at k, or at the rank of the last relevant image if that is smaller (Radenović et al. 2018).
    Undefined where R is 0.
    """
    last = rankings.sum_hits(
        rankings.hit_rank * (rankings.hit_number == rankings.relevant[rankings.hit_query])
    )
    ranks = np.where(last, np.minimum(last, k), k)
    return np.where(rankings.relevant, rankings.found_within(ranks) / ranks, np.nan)
