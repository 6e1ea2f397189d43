"""What the images of a pool look like, as a few features for the classifier."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .pool import Floats

FEATURES = 64
LANDMARKS = 400
SHARPNESS = 3.0


def describe(descriptors: Iterable[Any], count: int) -> Floats:
    """The leading kernel principal components of `count` unit rows per descriptor, dense or sparse."""
    landmarks = np.linspace(0, count - 1, min(count, LANDMARKS)).astype(int)
    distance, described = np.zeros((count, len(landmarks))), 0
    for vectors in descriptors:
        similarity = vectors @ vectors[landmarks].T
        apart = np.maximum(1 - (similarity.toarray() if issparse(similarity) else similarity), 0)
        distance += apart / max(apart.mean(), 1e-9)
        described += 1
    kernel = np.exp(-SHARPNESS * distance / max(described, 1))
    kernel -= kernel[landmarks].mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True)
    values, axes = np.linalg.eigh(kernel[landmarks])
    features = kernel @ (axes[:, -FEATURES:] / np.sqrt(np.maximum(values[-FEATURES:], 1e-6)))
    return features / max(np.sqrt((features**2).sum(axis=1).mean()), 1e-6)
