"""The pivot table: every row's prepared distance to a few pivots. One table serves every tolerance."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cbir_common.errors import InputError
from retrieval.engine.metric import pivots, trigen, triplets
from retrieval.engine.metric.distances import Distance
from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.modifiers import FP
from retrieval.engine.metric.pivots import Embedding
from retrieval.engine.metric.preparation import Preparation, prepare

MAX_PIVOTS = 64
TYPICAL_NEIGHBOURS = 10
SAMPLE = 500
MIN_ROWS = 10
LEVELS = 65535
"""Distances are stored rounded down to a multiple of 1 / LEVELS, and searches allow for that."""
PIVOT_TOLERANCE = 0.003
"""Pivots are chosen under the power that is this near to a metric, the middle of the useful range."""


def check_size(size: int) -> None:
    if size < MIN_ROWS:
        raise InputError(f"A metric index needs at least {MIN_ROWS} images, and there are {size}.")


def split(size: int, seed: int = 0) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Row numbers of the sample to learn from, and of up to 100 other rows to try as queries."""
    order = np.random.default_rng(seed).permutation(size)
    held_out = min(100, size // 10)
    return order[held_out : held_out + SAMPLE], order[:held_out]


@dataclass(frozen=True)
class PivotTable:
    distance: Distance
    preparation: Preparation
    matrix: Floats
    """The sample's prepared distances, from which modifiers are fitted."""
    held_out: NDArray[np.intp]
    """Rows that played no part in the sample or the pivots."""
    pivots: NDArray[np.intp]
    embedding: Embedding
    levels: NDArray[np.uint16]
    """One row per pivot and one column per indexed row."""
    places: Floats

    @classmethod
    def build(cls, distance: Distance, rows: Floats, seed: int = 0) -> "PivotTable":
        check_size(len(rows))
        sample, held_out = split(len(rows), seed)
        preparation, matrix = prepare(distance, rows[sample])
        power = trigen.fit(matrix, triplets.draw(matrix), PIVOT_TOLERANCE, bases=[FP]).modifier
        # The sample is sparser than the collection, so fewer of its neighbours span the same radius.
        neighbours = max(1, round(TYPICAL_NEIGHBOURS * len(sample) / len(rows)))
        chosen = pivots.choose(power(matrix), min(MAX_PIVOTS, round(len(rows) ** 0.5)), neighbours, seed)
        embedding = pivots.embed(matrix, chosen, neighbours, len(rows))
        levels, places = np.empty((len(chosen), 0), np.uint16), embedding.places(matrix[:0, chosen])
        empty = cls(distance, preparation, matrix, held_out, sample[chosen], embedding, levels, places)
        return empty.extended(rows)

    def __len__(self) -> int:
        return self.levels.shape[1]

    def extended(self, rows: Floats) -> "PivotTable":
        """The table for `rows`, which begin with those it has."""
        new, pivot_rows = rows[len(self) :], rows[self.pivots]
        self.distance.check(new)
        raw = np.stack([self.distance(pivot, new) for pivot in pivot_rows], axis=1)
        if not self.preparation.symmetric:
            for row, values in zip(new, raw, strict=True):
                np.minimum(values, self.distance(row, pivot_rows), out=values)
        prepared = self.preparation.scale(raw)
        return replace(
            self,
            levels=np.hstack([self.levels, (prepared.T * LEVELS).astype(np.uint16, order="C")]),
            places=np.hstack([self.places, self.embedding.places(prepared)]),
        )

    def fit(self, tolerance: float, criterion: str = trigen.DEFAULT_CRITERION) -> trigen.Fit:
        return trigen.fit(self.matrix, triplets.draw(self.matrix), tolerance, criterion)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "preparation": np.array(astuple(self.preparation)),
            "matrix": self.matrix,
            "held_out": self.held_out,
            "pivots": self.pivots,
            "embedding": np.array([self.embedding.power, self.embedding.agreement]),
            "means": self.embedding.means,
            "projection": self.embedding.projection,
            "levels": self.levels,
            "places": self.places,
        }

    @classmethod
    def from_arrays(cls, distance: Distance, arrays: Mapping[str, NDArray[Any]]) -> "PivotTable":
        low, high, symmetric = arrays["preparation"].tolist()
        power, agreement = arrays["embedding"].tolist()
        return cls(
            distance,
            Preparation(low, high, bool(symmetric)),
            arrays["matrix"],
            arrays["held_out"],
            arrays["pivots"],
            Embedding(power, agreement, arrays["means"], arrays["projection"]),
            arrays["levels"],
            arrays["places"],
        )
