"""The distance registry: the built-in ones, any Lp by its name, and those of installed packages."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points

import numpy as np
from numpy.typing import NDArray

from cbir_common.errors import InputError
from retrieval.engine.descriptors.plugins import NAME
from retrieval.engine.metric import formulas
from retrieval.engine.metric.formulas import Floats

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
    version: str = "1"
    """A change discards what was stored for the distance. An installed one has its package's version."""

    def __call__(self, query: Floats, rows: Floats, positions: NDArray[np.integer] | None = None) -> Floats:
        """The distance from the query to each row, or to those at `positions`. A similarity is negated."""
        values = np.empty(len(rows if positions is None else positions))
        for start in range(0, len(values), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            values[block] = self.formula(query, rows[block if positions is None else positions[block]])
        if np.isnan(values).any():
            raise InputError(f"The distance “{self.name}” returned NaN for a pair of images.")
        return -values if self.similarity else values

    def towards(self, target: Floats, rows: Floats) -> Floats:
        """The distance from each row to the target, which differs where the distance is asymmetric."""
        return np.array([self(row, target[None])[0] for row in rows])

    def check(self, rows: Floats, called: str = "these vectors") -> None:
        if self.histograms_only and rows.size and rows.min() < 0:
            raise InputError(
                f"The distance “{self.name}” compares histograms, but there are negative values in {called}. "
                "Choose a descriptor such as rgb, or a distance such as l1."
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
FOR_HISTOGRAMS = [name for name, distance in BUILT_IN.items() if distance.histograms_only]


@cache
def installed() -> dict[str, EntryPoint]:
    points = entry_points(group=ENTRY_POINT_GROUP)
    return {point.name.lower(): point for point in points if NAME.fullmatch(point.name.lower())}


def names() -> list[str]:
    return list(BUILT_IN | installed())


def choices(chosen: str | None = None) -> dict[str, str]:
    """Summaries by name, for a list that must also hold `chosen`, which may be any Lp."""
    return {name: BUILT_IN[name].summary if name in BUILT_IN else name for name in [*names(), chosen] if name}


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


def exists(name: str) -> bool:
    try:
        return bool(get(name))
    except InputError:
        return False


def _load(name: str) -> Distance:
    point = installed()[name]
    try:
        loaded = point.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"The distance “{name}” cannot be loaded from {point.value}: {error}") from error
    distance = loaded if isinstance(loaded, Distance) else Distance(name, point.value, pairwise(loaded))
    return replace(distance, name=name, version=point.dist.version if point.dist else distance.version)
