"""What the descriptors of keypoints share: a compact space for their appearances, and k-means in it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.descriptors.base import Features, Fitted
from retrieval.engine.descriptors.projection import fit_projection, project
from retrieval.engine.descriptors.sift import appearances

Points = NDArray[np.float32]

DIMENSIONS = 64
WHITENING = 0.25
AXES_SAMPLE = 50_000


def training_points(features: Sequence[Features], limit: int) -> tuple[Points, Fitted]:
    """At most `limit` keypoints in random order and in a PCA space fitted to them, and that space."""
    keypoints = np.concatenate(features)
    keypoints = keypoints[np.random.default_rng(0).permutation(len(keypoints))[:limit]]
    fitted = fit_projection(appearances(keypoints[:AXES_SAMPLE]), DIMENSIONS, WHITENING)
    space = {"point_mean": fitted["mean"], "point_axes": fitted.get("axes", np.eye(128, dtype=np.float32))}
    blocks = np.array_split(keypoints, len(keypoints) // AXES_SAMPLE + 1)
    return np.concatenate([points_of(block, space) for block in blocks]), space


def points_of(keypoints: Features, fitted: Fitted) -> Points:
    return project(appearances(keypoints), {"mean": fitted["point_mean"], "axes": fitted["point_axes"]})


def k_means(points: Points, count: int, rounds: int = 10) -> Points:
    """At least one centre, even for no points, so that any picture can be encoded afterwards."""
    if count < 2:
        return points.sum(axis=0, keepdims=True) / max(len(points), 1)
    import faiss

    clustering = faiss.Kmeans(points.shape[1], count, niter=rounds, min_points_per_centroid=1)
    clustering.train(points)
    return clustering.centroids


def closeness(points: Points, centres: Points) -> NDArray[np.float32]:
    """Points × centres, ordered as Euclidean nearness is."""
    return points @ centres.T - np.square(centres).sum(axis=1) / 2


def nearest(points: Points, centres: Points) -> NDArray[np.intp]:
    blocks = np.array_split(points, len(points) // 4096 + 1)
    return np.concatenate([closeness(block, centres).argmax(axis=1) for block in blocks])
