"""VLAD (Jégou et al., 2010): for each k-means centre, the directions in which its keypoints lie from it."""

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.descriptors.aggregation import aggregated
from retrieval.engine.descriptors.base import Fitted
from retrieval.engine.descriptors.projection import unit
from retrieval.engine.descriptors.vocabulary import Points, k_means, nearest


def residuals(points: Points, fitted: Fitted) -> NDArray[np.float32]:
    centres = fitted["centres"]
    homes = nearest(points, centres)
    return np.eye(len(centres), dtype=np.float32)[homes].T @ unit(points - centres[homes])


DESCRIPTOR = aggregated(
    "vlad",
    "Small details summed into one short vector. Finds the same object or place.",
    1,
    centres=128,
    learn=lambda points, count: {"centres": k_means(points, count)},
    pool=residuals,
)
