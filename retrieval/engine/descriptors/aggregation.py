"""Descriptors that sum a picture's keypoints into one long vector, then shorten it by PCA."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.descriptors.base import Descriptor, Features, Fitted
from retrieval.engine.descriptors.projection import fit_projection, project, unit
from retrieval.engine.descriptors.sift import SIFT
from retrieval.engine.descriptors.vocabulary import Points, points_of, training_points

DIMENSIONS = 256
SAMPLE = 40_000
# With fewer, a centre would sit on one picture's own keypoints and leave nothing to measure.
POINTS_PER_CENTRE = 50


def aggregated(
    name: str,
    summary: str,
    version: int,
    centres: int,
    learn: Callable[[Points, int], Fitted],
    pool: Callable[[Points, Fitted], NDArray],
) -> Descriptor:
    """`learn` fits a model with some number of centres; `pool` gives one row per centre for a picture."""

    def long_vectors(features: Sequence[Features], fitted: Fitted) -> NDArray[np.float32]:
        # Each centre's row has length 1, or a repeated pattern would outweigh the rest of the picture.
        pooled = (unit(pool(points_of(keypoints, fitted), fitted)) for keypoints in features)
        return np.array([unit(rows.ravel()) for rows in pooled])

    def fit(features: Sequence[Features]) -> Fitted:
        points, space = training_points(features, SAMPLE)
        model = {**space, **learn(points, min(centres, len(points) // POINTS_PER_CENTRE))}
        return {**model, **fit_projection(long_vectors(features, model), DIMENSIONS, whitening=0)}

    return Descriptor(
        name,
        summary,
        version,
        SIFT,
        fit,
        encode=lambda features, fitted: project(long_vectors(features, fitted), fitted),
        parameters={"centres": centres, "dimensions": DIMENSIONS},
        signed=True,
    )
