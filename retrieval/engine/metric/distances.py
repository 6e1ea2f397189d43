"""The distance registry: the built-in ones, any Lp by its name, and those of installed packages."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points

import numpy as np

from retrieval.engine.metric import formulas
from retrieval.engine.metric.formulas import Floats
from retrieval.errors import InputError

ENTRY_POINT_GROUP = "relevue.distances"
LP_RANGE = (0.1, 8)
BLOCK_ROWS = 512
"""A block this small keeps a formula's temporary arrays in the processor's cache."""


@dataclass(frozen=True)
class Distance:
    name: str
    summary: str
    formula: Callable[[Floats, Floats], Floats]
    """Takes a query and a block of rows, and returns one value per row."""
    similarity: bool = False
    """Whether larger values mean more alike."""
    histograms_only: bool = False

    def __call__(self, query: Floats, rows: Floats) -> Floats:
        """The distance from the query to each row; a similarity is negated."""
        values = np.empty(len(rows))
        for start in range(0, len(rows), BLOCK_ROWS):
            values[start : start + BLOCK_ROWS] = self.formula(query, rows[start : start + BLOCK_ROWS])
        if np.isnan(values).any():
            raise InputError(f"The distance “{self.name}” returned NaN for a pair of images.")
        return -values if self.similarity else values

    def towards(self, target: Floats, rows: Floats) -> Floats:
        """The distance from each row to the target, which differs where the distance is asymmetric."""
        return np.array([self(row, target[None])[0] for row in rows])

    def check(self, rows: Floats) -> None:
        if self.histograms_only and (rows < 0).any():
            raise InputError(
                f"The distance “{self.name}” compares histograms, and these vectors have negative values."
            )


def pairwise(function: Callable[[Floats, Floats], float]) -> Callable[[Floats, Floats], Floats]:
    """A formula made from a function of two vectors."""
    return lambda query, rows: np.array([function(query, row) for row in rows], dtype=np.float64)


def _lp(p: float) -> Distance:
    return Distance(f"l{p:g}", f"Lp with p = {p:g}", partial(formulas.minkowski, p=p))


BUILT_IN = {
    distance.name: distance
    for distance in [
        Distance("l1", "Manhattan", formulas.manhattan),
        Distance("l2", "Euclidean", formulas.euclidean),
        Distance("squared_l2", "Squared Euclidean", formulas.squared_euclidean),
        _lp(0.5),
        Distance("cosine", "One minus the cosine", formulas.cosine),
        Distance(
            "intersection",
            "Histogram intersection",
            formulas.intersection,
            similarity=True,
            histograms_only=True,
        ),
        Distance("chi_square", "Chi-square", formulas.chi_square, histograms_only=True),
        Distance("jeffrey", "Jeffrey divergence", formulas.jeffrey, histograms_only=True),
        Distance("kl", "Kullback-Leibler divergence", formulas.kullback_leibler, histograms_only=True),
    ]
}


@cache
def installed() -> dict[str, EntryPoint]:
    return {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}


def names() -> list[str]:
    return list(BUILT_IN | installed())


def get(name: str) -> Distance:
    name = name.lower()
    if built_in := BUILT_IN.get(name.replace("-", "_")):
        return built_in
    if name in installed():
        return _load(name)
    if re.fullmatch(r"l\d+(\.\d+)?", name) and LP_RANGE[0] <= (p := float(name[1:])) <= LP_RANGE[1]:
        return BUILT_IN.get(f"l{p:g}") or _lp(p)
    raise InputError(
        f"There is no distance “{name}”. Choose from: {', '.join(names())}, "
        f"or any Lp from l{LP_RANGE[0]} to l{LP_RANGE[1]}."
    )


def _load(name: str) -> Distance:
    point = installed()[name]
    try:
        loaded = point.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"The distance “{name}” cannot be loaded from {point.value}: {error}") from error
    if isinstance(loaded, Distance):
        return replace(loaded, name=name)
    return Distance(name, point.value, pairwise(loaded))
