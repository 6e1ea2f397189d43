"""Makes a black-box distance fit for TriGen: symmetric, and scaled to [0, 1] by bounds from a sample."""

from dataclasses import dataclass

import numpy as np

from cbir_common.errors import InputError
from retrieval.engine.metric.distances import Distance
from retrieval.engine.metric.formulas import Floats

ROUNDING = 1e-5
"""Differences below this share of the range are taken for float32 rounding."""


@dataclass(frozen=True)
class Preparation:
    low: float
    high: float
    symmetric: bool

    def scale(self, raw: Floats | float) -> Floats:
        """Clipping keeps every triangle that held, so values beyond the bounds only weaken the pruning."""
        return np.clip((np.asarray(raw) - self.low) / (self.high - self.low), 0, 1)


def prepare(distance: Distance, sample: Floats) -> tuple[Preparation, Floats]:
    """The preparation, and the sample's matrix of prepared distances."""
    distance.check(sample)
    raw = np.stack([distance(row, sample) for row in sample])
    # The diagonal takes part, so that a metric is not shifted, which would break its triangles.
    finite = raw[np.isfinite(raw)]
    if not finite.size or finite.min() == finite.max():
        raise InputError(f"The distance “{distance.name}” cannot tell these images apart.")
    low, high = float(finite.min()), float(finite.max())
    symmetric = np.allclose(raw, raw.T, rtol=0, atol=ROUNDING * (high - low))
    preparation = Preparation(low, high, symmetric)
    matrix = preparation.scale(np.minimum(raw, raw.T))
    np.fill_diagonal(matrix, 0)
    return preparation, matrix
