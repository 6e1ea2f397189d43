"""The built-in distances. Each takes one query and a block of rows, and returns one value per row.

None uses BLAS, whose rounding depends on the block: a row must score the same in a scan and in an index.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

TINY = 1e-30
SMOOTHING = 1e-6
"""Added to every bin by Kullback-Leibler, which is infinite on an empty one."""


def _dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("...j,...j->...", left, right)


def _split(query: Floats, rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The query and the rows on the bins that the query fills, and each row's mass in the other bins."""
    filled = np.flatnonzero(query)
    return query[filled], rows.take(filled, axis=1), _dot(rows, (query == 0).astype(rows.dtype))


def minkowski(query: Floats, rows: Floats, p: float) -> Floats:
    return (np.abs(rows - query) ** p).sum(axis=1).astype(np.float64) ** (1 / p)


def manhattan(query: Floats, rows: Floats) -> Floats:
    return np.abs(rows - query).sum(axis=1)


def squared_euclidean(query: Floats, rows: Floats) -> Floats:
    gaps = rows - query
    return _dot(gaps, gaps)


def euclidean(query: Floats, rows: Floats) -> Floats:
    return np.sqrt(squared_euclidean(query, rows))


def cosine(query: Floats, rows: Floats) -> Floats:
    lengths = np.sqrt(_dot(rows, rows) * _dot(query, query))
    return np.maximum(1 - _dot(rows, query) / (lengths + TINY), 0)


def intersection(query: Floats, rows: Floats) -> Floats:
    return np.minimum(rows, query).sum(axis=1)


def chi_square(query: Floats, rows: Floats) -> Floats:
    query, rows, elsewhere = _split(query, rows)
    gaps = rows - query
    return _dot(gaps, gaps / (rows + query)) + elsewhere


def jeffrey(query: Floats, rows: Floats) -> Floats:
    query, rows, elsewhere = _split(query, rows)
    means = (rows + query) * 0.5
    shared = _dot(rows, np.log(rows / means + TINY)) + _dot(query, np.log(query / means))
    return np.maximum(shared + math.log(2) * elsewhere, 0)


def kullback_leibler(query: Floats, rows: Floats) -> Floats:
    """The last term is 0 between histograms of equal mass, and keeps the others from going negative."""
    query, rows = query + SMOOTHING, rows + SMOOTHING
    return np.maximum(_dot(query, np.log(query / rows)) + (rows - query).sum(axis=1), 0)
