"""Counts, and measures that treat the results as a set."""

import numpy as np

from judging.evaluation.measures.base import UNBOUNDED, Parameter, family
from judging.evaluation.rankings import Rankings, ratio


@family("num_q", "Queries", summary="sum", bounds=UNBOUNDED)
def queries(rankings: Rankings) -> np.ndarray:
    """The number of queries."""
    return np.ones(len(rankings))


@family("num_ret NumRet", "Results", summary="sum", bounds=UNBOUNDED)
def retrieved(rankings: Rankings) -> np.ndarray:
    """The number of results."""
    return rankings.retrieved


@family("num_rel", "Relevant images", summary="sum", bounds=UNBOUNDED)
def relevant(rankings: Rankings) -> np.ndarray:
    """R, the number of relevant images, retrieved or not."""
    return rankings.relevant


@family("num_rel_ret NumRelRet", "Relevant images found", summary="sum", bounds=UNBOUNDED)
def found(rankings: Rankings) -> np.ndarray:
    """The number of relevant results."""
    return rankings.found


@family(
    "num_nonrel_judged_ret",
    "Results judged not relevant",
    summary="sum",
    bounds=UNBOUNDED,
    higher_is_better=False,
)
def rejected(rankings: Rankings) -> np.ndarray:
    """The number of results labelled not relevant."""
    return rankings.sum_pooled(rankings.label >= 0) - rankings.found


@family("utility", "Utility", bounds=(-np.inf, np.inf))
def utility(rankings: Rankings) -> np.ndarray:
    """Relevant results minus all other results."""
    return 2 * rankings.found - rankings.retrieved


@family("set_P SetP", "Precision of all results")
def set_precision(rankings: Rankings) -> np.ndarray:
    """Relevant results divided by results."""
    return ratio(rankings.found, rankings.retrieved)


@family("set_relative_P SetRelP", "Relative precision of all results")
def set_relative_precision(rankings: Rankings) -> np.ndarray:
    """Relevant results divided by min(results, R)."""
    return ratio(rankings.found, np.minimum(rankings.retrieved, rankings.relevant))


@family("set_recall SetR", "Recall of all results")
def set_recall(rankings: Rankings) -> np.ndarray:
    """Relevant results divided by R."""
    return ratio(rankings.found, rankings.relevant)


@family("set_map SetAP", "Precision times recall")
def set_average_precision(rankings: Rankings) -> np.ndarray:
    """`set_P` times `set_recall`."""
    return ratio(rankings.found**2, rankings.retrieved * rankings.relevant)


@family("set_F SetF", "F of all results", Parameter("beta", (1,)))
def set_f(rankings: Rankings, beta: float) -> np.ndarray:
    """(beta + 1) · precision · recall / (beta · precision + recall). As in trec_eval, beta is not squared."""
    return ratio((beta + 1) * rankings.found, beta * rankings.relevant + rankings.retrieved)
