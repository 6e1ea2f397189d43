"""Chooses pivots, and learns to guess from the distances to them which objects are near each other."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.metric.formulas import Floats

PAIRS = 3000
POWERS = (0.5, 1, 1.5, 2)


def choose(matrix: Floats, count: int, neighbours: int, seed: int = 0) -> NDArray[np.intp]:
    """Adds, one at a time, the object that does most to rule out pairs which are not neighbours."""
    query, other = np.random.default_rng(seed).integers(len(matrix), size=(2, PAIRS))
    radii = np.sort(matrix, axis=1)[:, min(neighbours, len(matrix) - 1)]
    bounds = np.abs(matrix[:, query] - matrix[:, other]) / np.maximum(radii[query], 1e-9)
    # Cubing favours ruling a pair out over raising many bounds a little.
    merit = (np.minimum(bounds, 1) ** 3).astype(np.float32, order="C")
    reached = np.zeros(PAIRS, np.float32)
    chosen: list[int] = []
    for _ in range(count):
        totals = np.maximum(merit, reached).sum(axis=1)
        totals[chosen] = -1
        chosen.append(int(totals.argmax()))
        reached = np.maximum(reached, merit[chosen[-1]])
    return np.array(chosen)


@dataclass(frozen=True)
class Embedding:
    """Landmark scaling: places an object in the Euclidean space that the pivots span, at a height above it.

    It only decides what is tried first. It never rules an object out.
    """

    power: float
    """Distances raised to this are treated as squared Euclidean ones."""
    agreement: float
    """The assumed cosine between the parts of two near objects that the pivots do not span."""
    means: Floats
    projection: Floats

    @classmethod
    def of(cls, between_pivots: Floats, power: float, agreement: float) -> "Embedding":
        squares = between_pivots**power
        means = squares.mean(axis=0)
        values, vectors = np.linalg.eigh(-0.5 * (squares - means - means[:, None] + means.mean()))
        kept = values > max(1e-4 * values.max(), 1e-12)
        return cls(power, agreement, means, -0.5 * vectors[:, kept] / np.sqrt(values[kept]))

    def places(self, to_pivots: Floats) -> Floats:
        """One column per row of `to_pivots`: its coordinates, its height and its squared length."""
        squares = to_pivots**self.power
        coordinates = (squares - self.means) @ self.projection
        spanned = np.square(coordinates).sum(axis=1)
        length = np.maximum(squares.mean(axis=1) - self.means.mean() / 2, spanned)
        return np.vstack([coordinates.T, np.sqrt(length - spanned), length]).astype(np.float32, order="C")

    def guess(self, to_pivots: Floats, places: Floats) -> Floats:
        """Per query and place, a number that tends to grow with their distance."""
        weights = -2 * self.places(to_pivots).T
        weights[:, -2] *= self.agreement
        weights[:, -1] = 1
        return weights @ places


def embed(matrix: Floats, pivots: NDArray[np.intp], neighbours: int, size: int) -> Embedding:
    """The embedding that puts the sample's true neighbours earliest, for a collection of `size` rows."""
    # Neighbours lie closer together in a larger collection, which its sample cannot show.
    agreement = float(np.interp(np.log10(size), [3, 5], [0.5, 0.7]))
    to_pivots = matrix[:, pivots]
    nearest = np.argsort(matrix, axis=1)[:, 1 : neighbours + 1]

    def mean_rank(embedding: Embedding) -> float:
        ranks = embedding.guess(to_pivots, embedding.places(to_pivots)).argsort(axis=1).argsort(axis=1)
        return float(np.take_along_axis(ranks, nearest, axis=1).mean())

    return min((Embedding.of(to_pivots[pivots], power, agreement) for power in POWERS), key=mean_rank)
