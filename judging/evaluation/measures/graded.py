"""Measures whose gain is the label itself, whatever the relevance level."""

from collections.abc import Callable

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.measures.base import CUTOFF, Parameter, family
from judging.evaluation.rankings import Rankings, ratio

PERSISTENCE = Parameter("p", (0.9,), high=1)
TOP_GRADE = 4  # of ERR, as in the TREC Web track's gdeval


def _gain(rankings: Rankings) -> np.ndarray:
    return np.maximum(rankings.label, 0).astype(float)


def _discount(ranks: np.ndarray) -> np.ndarray:
    return 1 / np.log2(ranks + 1)


def _gaining(rankings: Rankings) -> np.ndarray:
    return rankings.grade_counts @ (rankings.grades > 0)


def _ideal(
    rankings: Rankings,
    ranks: np.ndarray | float = np.inf,
    query: np.ndarray | slice = slice(None),
    weight: Callable[[np.ndarray], np.ndarray] = _discount,
) -> np.ndarray:
    """The weighted gain of the best possible ranking of each `query`, down to `ranks`."""
    ends = np.cumsum(rankings.grade_counts * (rankings.grades > 0), axis=1)[query]
    ends = np.minimum(ends, np.reshape(ranks, (-1, 1))).astype(int)
    totals = np.concatenate([[0], np.cumsum(weight(np.arange(1, ends.max(initial=0) + 1)))])
    return np.diff(totals[ends], axis=1, prepend=0) @ rankings.grades


def _dcg(rankings: Rankings, ranks: np.ndarray | float = np.inf) -> np.ndarray:
    return rankings.sum_pooled(_gain(rankings) * _discount(rankings.rank) * (rankings.rank <= ranks))


@family("ndcg_cut", "nDCG", CUTOFF, graded=True)
def ndcg_at(rankings: Rankings, k: int) -> np.ndarray:
    """nDCG with both the ranking and the ideal cut at k. The same as `nDCG@k`."""
    return ratio(_dcg(rankings, k), _ideal(rankings, k))


@family("ndcg", "nDCG", graded=True)
def ndcg(rankings: Rankings) -> np.ndarray:
    """The sum of label / log2(rank + 1), divided by that of the ideal ranking of all labelled images."""
    return ratio(_dcg(rankings), _ideal(rankings))


@family("ndcg_rel", "nDCG averaged over relevant images", graded=True)
def ndcg_over_relevant(rankings: Rankings) -> np.ndarray:
    """The mean of nDCG at the rank of each image with a gain; at the end for one that was not retrieved."""
    gain, gaining = _gain(rankings), _gaining(rankings)
    so_far = rankings.running_sum(gain * _discount(rankings.rank))
    at_results = ratio(so_far, _ideal(rankings, rankings.rank, rankings.query)) * (gain > 0)
    missed = gaining - rankings.sum_pooled(gain > 0)
    return ratio(rankings.sum_pooled(at_results) + missed * ndcg.compute(rankings), gaining)


@family("Rndcg", "nDCG averaged over grades")
def ndcg_over_grades(rankings: Rankings) -> np.ndarray:
    """The mean of nDCG at each rank where the ideal ranking drops a grade, and at the end of a longer run."""
    points = (rankings.retrieved > _gaining(rankings) + 1).astype(int)
    total = points * ndcg.compute(rankings)
    ends = np.zeros(len(rankings), dtype=int)
    for counts in rankings.grade_counts[:, rankings.grades > 0].T:
        ends += counts
        total += (counts > 0) * ratio(_dcg(rankings, ends[rankings.query]), _ideal(rankings, ends))
        points += counts > 0
    return ratio(total, points) * (rankings.relevant > 0)


@family("G", "Normalised gain", graded=True)
def normalised_gain(rankings: Rankings) -> np.ndarray:
    """The sum of label / log2(2 + gain lost so far against the ideal), divided by the total gain."""
    gain = _gain(rankings)
    beyond_ideal = np.maximum(rankings.rank - _gaining(rankings)[rankings.query], 0)
    cost = _ideal(rankings, rankings.rank, rankings.query, np.ones_like) + beyond_ideal
    total = rankings.sum_pooled(gain / np.log2(2 + cost - rankings.running_sum(gain)))
    return ratio(total, rankings.grade_counts @ rankings.grades)


@family("binG", "Binary normalised gain")
def binary_gain(rankings: Rankings) -> np.ndarray:
    """G with a gain of 1 for every relevant image."""
    gains = 1 / np.log2(2 + rankings.hit_rank - rankings.hit_number)
    return ratio(rankings.sum_hits(gains), rankings.relevant)


@family("ERR", "Expected reciprocal rank", graded=True)
def expected_reciprocal_rank(rankings: Rankings) -> np.ndarray:
    """The expected 1 / rank at which a reader stops, whom a result satisfies with the probability
    (2^label − 1) / 16. Labels go up to 4.
    """
    if (highest := rankings.grades.max(initial=0)) > TOP_GRADE:
        raise InputError(f"ERR takes labels up to {TOP_GRADE}, and these go up to {highest}.")
    satisfies = (2 ** _gain(rankings) - 1) / 2**TOP_GRADE
    reads_on = np.log1p(-satisfies)
    return rankings.sum_pooled(satisfies * np.exp(rankings.running_sum(reads_on) - reads_on) / rankings.rank)


@family("rbp", "Rank-biased precision", PERSISTENCE, graded=True)
def rank_biased_precision(rankings: Rankings, p: float) -> np.ndarray:
    """(1 − p) times the sum of gain · p^(rank − 1), gains being divided by the query's highest label."""
    highest = ((rankings.grade_counts > 0) * rankings.grades).max(axis=1, initial=1)
    return (1 - p) * rankings.sum_pooled(_gain(rankings) * p ** (rankings.rank - 1.0)) / highest


@family("rbp_resid", "Residual of rank-biased precision", PERSISTENCE, higher_is_better=False)
def rank_biased_residual(rankings: Rankings, p: float) -> np.ndarray:
    """How far `rbp` could rise if every unjudged result, and all below the last, were relevant.
    As in trec_eval, it is 0 where every result is judged.
    """
    judged = rankings.label >= 0
    residual = 1 - (1 - p) * rankings.sum_pooled(judged * p ** (rankings.rank - 1.0))
    return np.maximum(residual, 0) * (rankings.sum_pooled(judged) < rankings.retrieved)
