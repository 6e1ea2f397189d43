"""The names that mean something else in ir_measures than their counterparts do in trec_eval."""

from dataclasses import replace

import numpy as np

from judging.evaluation.measures.base import UNBOUNDED, family
from judging.evaluation.measures.graded import PERSISTENCE
from judging.evaluation.measures.precision import RECALL, best_precision_from
from judging.evaluation.rankings import Rankings, ratio


@family("RBP", "Rank-biased precision", replace(PERSISTENCE, defaults=(0.8,)), bounds=UNBOUNDED)
def rank_biased_precision(rankings: Rankings, p: float) -> np.ndarray:
    """(1 − p) times the sum of gain · p^(rank − 1). The gain is the label, or with `rel` 1 for a relevant
    result.
    """
    return (1 - p) * rankings.sum_pooled(np.maximum(rankings.label, 0) * p ** (rankings.rank - 1.0))


@family("Judged", "Share in the qrels")
def listed(rankings: Rankings) -> np.ndarray:
    """The share of the results that the qrels list, even with a negative label."""
    return ratio(np.bincount(rankings.query, minlength=len(rankings)), rankings.retrieved)


@family("IPrec", "Interpolated precision", RECALL)
def interpolated_precision(rankings: Rankings, level: float) -> np.ndarray:
    """The best precision once floor(recall · R + 0.9) relevant results have been found, as in trec_eval 9."""
    return best_precision_from(rankings, np.floor(level * rankings.relevant + 0.9))


@family("NumQ", "Queries with results", summary="sum", bounds=UNBOUNDED)
def answered(rankings: Rankings) -> np.ndarray:
    """The number of queries that have results."""
    return rankings.retrieved > 0


@family("NumRel", "Relevant images of queries with results", summary="sum", bounds=UNBOUNDED)
def relevant_to_answered(rankings: Rankings) -> np.ndarray:
    """R, or 0 for a query without results."""
    return rankings.relevant * (rankings.retrieved > 0)
