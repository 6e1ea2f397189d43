"""Scoring simulated rounds of feedback. Arrays in and out."""

from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judging.evaluation.measures import measure
from judging.evaluation.rankings import NOT_RELEVANT, NOTHING, RELEVANT, Rankings
from judging.evaluation.significance import ALPHA, holm, holm_level, margin_of_error, paired_t
from retrieval.engine.feedback import simulation
from retrieval.engine.search import Query, Search

DEPTH = 1000


def score_rounds(
    search: Search, query: Query, relevant: NDArray[np.bool_], strategy: str, rounds: int, per_round: int
) -> NDArray[np.float64]:
    """For round 0 and each after it: residual AP with feedback, without it, and the relevant images marked.

    AP is NaN once every relevant image has been marked.
    """
    scores = np.full((rounds + 1, 3), np.nan)
    played = simulation.rounds(search, query, relevant, strategy, per_round, DEPTH)
    for line, now in zip(scores, islice(played, rounds + 1), strict=True):
        line[2] = found = now.marks.relevant.sum()
        if left := relevant.sum() - found:
            labels = np.full((2, DEPTH), NOTHING, np.int8)
            for codes, rows in zip(labels, (now.refined, now.unrefined), strict=True):
                codes[: len(rows)] = np.where(relevant[rows], RELEVANT, NOT_RELEVANT)
            line[:2] = measure("map").per_query(Rankings.of(labels, left, 0))
    return scores


def mean_of(scores: NDArray) -> NDArray[np.float64]:
    """Along the first axis, passing over NaN."""
    counts = (~np.isnan(scores)).sum(axis=0)
    return np.nansum(scores, axis=0) / np.where(counts, counts, np.nan)


def summarise(by_topic: NDArray) -> dict[str, Any]:
    """From (topics, strategies, rounds, 3). Topics are the units of the test: their queries share labels."""
    refined, unrefined, found = np.moveaxis(mean_of(by_topic), -1, 0)
    gains = np.moveaxis(by_topic[..., 0] - by_topic[..., 1], 0, -1)
    kept = [[some[~np.isnan(some)] for some in strategy] for strategy in gains]
    uncorrected = np.array([paired_t(strategy[-1])[0] for strategy in kept])
    p, level = holm(uncorrected), holm_level(uncorrected)
    margins = [[margin_of_error(some[None], level)[0] for some in strategy] for strategy in kept]
    findings = {"map": refined, "unrefined": unrefined, "found": found, "margin": margins, "p": p}
    return {name: plain(np.array(values)) for name, values in findings.items()} | {
        "significant": (p < ALPHA).tolist(),
        "topics": len(by_topic),
    }


def plain(values: NDArray) -> Any:
    """JSON has no NaN."""
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
