"""From vectors and their ground truth to each query's scores."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from cbir_common.errors import InputError
from judging.evaluation.measures import Measure, papers, precision
from judging.evaluation.measures.base import CUTOFF
from judging.evaluation.rankings import IGNORED, NOT_RELEVANT, UNPOOLED, Rankings
from judging.evaluation.vectors.nearest import nearest
from judging.evaluation.vectors.truth import Truth

MOST_KEPT = 20_000_000
"""Queries × depth. Beyond this, or an eighth of the gallery, ranking whole rows is quicker and smaller."""
SCORES_AT_ONCE = 1 << 23
NO_ROW = -1
TO_RANK_R = (precision.r_precision, papers.average_precision_at_r)


def unit_rows(vectors: ArrayLike, name: str) -> np.ndarray:
    """As 32-bit floats. `name` is for messages."""
    given = np.asarray(vectors)
    if given.ndim != 2 or not given.size or given.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must be a table of numbers with a row for each image, "
            f"but it has the shape {given.shape} and the type {given.dtype}."
        )
    units = np.empty(given.shape, np.float32)
    for start in range(0, len(given), 4096):
        rows = given[start : start + 4096].astype(float)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        if len(bad := np.flatnonzero(~np.isfinite(lengths) | (lengths == 0))):
            flaw = "is all zeros" if lengths[bad[0]] == 0 else "holds NaN or infinity"
            raise InputError(f"Row {start + bad[0]} of {name} (counting from 0) {flaw}, so it has no cosine.")
        units[start : start + 4096] = rows / lengths
    return units


def per_query(
    queries: np.ndarray, gallery: np.ndarray, truth: Truth, measures: Sequence[Measure]
) -> np.ndarray:
    """(measures, queries), from `unit_rows`. NaN for a query with no positive."""
    if queries.shape[1] != gallery.shape[1]:
        raise InputError(
            f"The queries have {queries.shape[1]} dimensions and the gallery {gallery.shape[1]}."
        )
    require_complete(measures)
    size = len(gallery)
    depth = min(size, max(depth_of(measure, truth, size) for measure in measures) + int(truth.ignored.max()))
    step = max(1, SCORES_AT_ONCE // size)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with threadpool_limits(1), ThreadPoolExecutor(min(cores or 1, 8)) as pool:
        shallow = depth * len(queries) <= MOST_KEPT and depth * 8 <= size
        best = nearest(queries, gallery, depth, pool.map) if shallow else None

        def block(start: int) -> np.ndarray:
            asking = np.arange(start, min(start + step, len(queries)))
            if best is not None:
                return scored(ranked(best[asking], asking, truth, size), measures)
            return scored(_ranked_whole(queries[asking] @ gallery.T, asking, truth), measures)

        return np.hstack(list(pool.map(block, range(0, len(queries), step))))


def require_complete(measures: Sequence[Measure]) -> None:
    """Rankings hold only their positives here, which would mislead a measure of unjudged images."""
    judged, unlisted = (Rankings.of([[other, 1, other, 1]], 2, 2) for other in (NOT_RELEVANT, UNPOOLED))
    for measure in measures:
        if not np.array_equal(measure.per_query(judged), measure.per_query(unlisted), equal_nan=True):
            raise InputError(f"{measure.name} is for partly judged pools, and this ground truth is complete.")


def depth_of(measure: Measure, truth: Truth, size: int) -> int:
    """How many results the measure looks at."""
    parameter = measure.family.parameter
    if measure.value and parameter and parameter.name == CUTOFF.name:
        return int(measure.value)
    if measure.family is precision.nister_stewenius:
        return 4
    return (
        max(1, int(truth.counts.sum(axis=1).max())) if measure.family in TO_RANK_R else measure.depth or size
    )


def scored(rankings: Rankings, measures: Sequence[Measure]) -> np.ndarray:
    values = [
        np.where(one.options.of(rankings).relevant, one.per_query(rankings), np.nan) for one in measures
    ]
    return np.array(values)


def ranked(rows: np.ndarray, asking: np.ndarray, truth: Truth, size: int) -> Rankings:
    """From (queries, depth) gallery rows, best first, whatever ranked them. NO_ROW is passed over."""
    labels = truth.labels(asking, rows)
    kept = (labels != IGNORED) & (rows != NO_ROW)
    rankings = _rankings(np.nonzero(kept)[0], kept.cumsum(axis=1)[kept], labels[kept], asking, truth, size)
    return replace(rankings, retrieved=kept.sum(axis=1))


def _ranked_whole(scores: np.ndarray, asking: np.ndarray, truth: Truth) -> Rankings:
    """Only the positives' ranks are needed, and sorting scores is several times quicker than sorting rows."""
    labels = truth.labels(asking, np.arange(size := scores.shape[1]))
    scores[labels == IGNORED] = -np.inf
    ranks, grades = [], []
    for line, known in zip(scores, labels, strict=True):
        positives = np.flatnonzero(known > 0)
        positives = positives[np.argsort(-line[positives], kind="stable")]
        ranks.append(_ranks(line, positives))
        grades.append(known[positives])
    query = np.repeat(np.arange(len(asking)), [len(some) for some in ranks])
    return _rankings(query, np.concatenate(ranks), np.concatenate(grades), asking, truth, size)


def _ranks(line: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """Of rows with equal scores, the earlier comes first."""
    wanted, ascending = line[positives], np.sort(line)
    below, through = np.searchsorted(ascending, wanted), np.searchsorted(ascending, wanted, "right")
    ranks = len(line) - through + 1
    for score in np.unique(wanted[through - below > 1]):
        tied = wanted == score
        ranks[tied] += np.searchsorted(np.flatnonzero(line == score), positives[tied])
    return ranks


def _rankings(
    query: np.ndarray, rank: np.ndarray, label: np.ndarray, asking: np.ndarray, truth: Truth, size: int
) -> Rankings:
    retrieved, counts = size - truth.ignored[asking], truth.counts[asking]
    return Rankings(
        query,
        rank,
        label.astype(np.int64),
        retrieved,
        np.append(truth.grades, NOT_RELEVANT),
        np.column_stack([counts, retrieved - counts.sum(axis=1)]),
        size,
        most_relevant=int(truth.counts.sum(axis=1).max()),
        own_left_out=truth.own_left_out,
    )
