"""Precision and recall along the ranking."""

from dataclasses import replace

import numpy as np

from judging.evaluation.measures.base import CUTOFF, Parameter, family
from judging.evaluation.rankings import Rankings, ratio

RECALL_LEVELS = tuple(tenths / 10 for tenths in range(11))
RECALL = Parameter("recall", RECALL_LEVELS, high=1, spelling=".2f")


@family("map AP", "Mean average precision")
def average_precision(rankings: Rankings) -> np.ndarray:
    """At each relevant result, the share of the results so far that are relevant; averaged over all R
    relevant images, with 0 for one that was not found.
    """
    return ratio(rankings.sum_hits(rankings.hit_precision), rankings.relevant)


@family("map_cut", "Mean average precision", CUTOFF)
def average_precision_at(rankings: Rankings, k: int) -> np.ndarray:
    """AP of the first k results, still divided by R. The same as `AP@k`."""
    return average_precision.compute(rankings.cut(k))


@family("map_min AP_min", "MAP over min(relevant, depth)")
def attainable_average_precision(rankings: Rankings) -> np.ndarray:
    """AP divided by min(R, depth) in place of R, so that a perfect ranking scores 1 at any depth.
    The depth is the k of `AP_min@k`, else the study's (its exported qrels state it), else that of
    `evaluate -M`, else 1,000.
    """
    total = rankings.sum_hits(rankings.hit_precision * (rankings.hit_rank <= rankings.depth))
    return ratio(total, np.minimum(rankings.relevant, rankings.depth))


@family("gm_map GMAP", "Geometric mean AP", summary="geometric")
def geometric_average_precision(rankings: Rankings) -> np.ndarray:
    """The geometric mean of AP, each floored at 0.00001. It stresses the hardest queries."""
    return average_precision.compute(rankings)


@family("P Precision", "Precision", CUTOFF)
def precision(rankings: Rankings, k: int) -> np.ndarray:
    """Relevant results among the first k, divided by k even where fewer were returned."""
    return rankings.found_within(k) / k


@family("recall R", "Recall", CUTOFF)
def recall(rankings: Rankings, k: int) -> np.ndarray:
    """Relevant results among the first k, divided by R."""
    return ratio(rankings.found_within(k), rankings.relevant)


@family("F F1", "F", CUTOFF)
def f_measure(rankings: Rankings, k: int) -> np.ndarray:
    """The harmonic mean of precision and recall at k."""
    return 2 * rankings.found_within(k) / (k + rankings.relevant)


@family("relative_P", "Relative precision", CUTOFF)
def relative_precision(rankings: Rankings, k: int) -> np.ndarray:
    """Relevant results among the first k, divided by min(k, R)."""
    return ratio(rankings.found_within(k), np.minimum(k, rankings.relevant))


@family("Rprec R-precision", "R-precision")
def r_precision(rankings: Rankings) -> np.ndarray:
    """Precision at rank R."""
    return ratio(rankings.found_within(rankings.relevant), rankings.relevant)


@family(
    "Rprec_mult",
    "Precision at a multiple of R",
    Parameter("multiple", tuple(fifths / 5 for fifths in range(1, 11)), spelling=".2f"),
)
def precision_at_multiple(rankings: Rankings, multiple: float) -> np.ndarray:
    """Precision at rank floor(multiple · R + 0.9)."""
    ranks = np.floor(multiple * rankings.relevant + 0.9)
    return ratio(rankings.found_within(ranks), ranks)


@family("recip_rank RR MRR", "Mean reciprocal rank")
def reciprocal_rank(rankings: Rankings) -> np.ndarray:
    """1 divided by the rank of the first relevant result; 0 without one."""
    return rankings.sum_hits((rankings.hit_number == 1) / rankings.hit_rank)


@family("success", "Success", replace(CUTOFF, defaults=(1, 5, 10)))
def success(rankings: Rankings, k: int) -> np.ndarray:
    """1 if any of the first k results is relevant."""
    return rankings.found_within(k) > 0


@family("iprec_at_recall", "Interpolated precision", RECALL)
def interpolated_precision(rankings: Rankings, level: float) -> np.ndarray:
    """The best precision once recall · R relevant results, rounded half up, have been found."""
    return best_precision_from(rankings, np.floor(level * rankings.relevant + 0.5))


def best_precision_from(rankings: Rankings, needed: np.ndarray) -> np.ndarray:
    enough = rankings.hit_number >= needed[rankings.hit_query]
    best = np.zeros(len(rankings))
    np.maximum.at(best, rankings.hit_query, rankings.hit_precision * enough)
    return best


@family("11pt_avg", "11-point mean precision")
def eleven_point_mean(rankings: Rankings) -> np.ndarray:
    """The mean of interpolated precision at recall 0, 0.1, ... 1."""
    return np.mean([interpolated_precision.compute(rankings, level) for level in RECALL_LEVELS], axis=0)


@family("NS N-S N_S ns_score", "N-S score", bounds=(0, 4))
def nister_stewenius(rankings: Rankings) -> np.ndarray:
    """UKBench's score: relevant images among the first four results, the query's own image included.
    Where a study has left that image out of the results, it is counted as the first.
    """
    own = np.broadcast_to(rankings.own_left_out, len(rankings)).astype(int)
    return own + rankings.found_within(4 - own)
