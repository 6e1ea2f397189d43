"""What the images of a pool look like, as a few features for the classifier."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .pool import Floats

FEATURES = 48
LANDMARKS = 800
NEIGHBOURS = 10
DIFFUSION = 0.95


def describe(descriptors: Iterable[Any], count: int) -> Floats:
    """The smoothest functions on the images' neighbour graph, from `count` unit rows per descriptor.

    In a large pool the graph joins some landmarks, and any other image takes the mean of those nearest it.
    """
    if count <= NEIGHBOURS:
        return np.zeros((count, 0))
    landmarks = np.linspace(0, count - 1, min(count, LANDMARKS)).astype(int)
    distance = np.zeros((count, len(landmarks)), np.float32)
    for vectors in descriptors:
        similarity = vectors @ vectors[landmarks].T
        apart = np.maximum(1 - (similarity.toarray() if issparse(similarity) else similarity), 0)
        distance += apart / max(apart.mean(), 1e-9)
    distance[landmarks, np.arange(len(landmarks))] = np.inf
    links = np.zeros_like(distance)
    np.put_along_axis(links, np.argsort(distance)[:, :NEIGHBOURS], np.arange(1, NEIGHBOURS + 1) ** -0.5, 1)

    graph = links[landmarks] + links[landmarks].T
    scale = graph.sum(axis=1, keepdims=True) ** -0.5
    smoothness, functions = np.linalg.eigh(scale * graph * scale.T)
    smooth = (scale * functions / np.sqrt(1 - DIFFUSION * smoothness))[:, -FEATURES:]
    features = links @ smooth / links.sum(axis=1, keepdims=True)
    features[landmarks] = smooth
    return standardised(features)


def standardised(columns: Floats) -> Floats:
    """Centred, and scaled together so that a row's mean squared length is 1."""
    centred = columns - columns.mean(axis=0)
    return centred / max(np.sqrt((centred**2).sum(axis=1).mean()), 1e-6)
