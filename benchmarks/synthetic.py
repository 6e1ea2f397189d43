"""Seeded unit vectors that cluster as descriptors do."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.descriptors.projection import unit

BLOCK = 50_000


def clusters(count: int, cluster_count: int, seed: int = 0) -> NDArray[np.int64]:
    """The cluster of each vector. Sizes are uneven, as those of real subjects are."""
    sizes = np.random.default_rng(0).lognormal(0, 0.5, cluster_count)
    return np.random.default_rng(seed).choice(cluster_count, count, p=sizes / sizes.sum())


def clustered(
    members: NDArray[np.int64], cluster_count: int, dimensions: int, seed: int = 0, noise: float = 1.0
) -> Iterator[NDArray[np.float32]]:
    """Blocks of vectors: the cluster's centre plus Gaussian noise `noise` times as long as the centre."""
    centres = np.random.default_rng(dimensions).standard_normal((cluster_count, dimensions), np.float32)
    random = np.random.default_rng([seed, dimensions])
    for start in range(0, len(members), BLOCK):
        block = centres[members[start : start + BLOCK]]
        yield unit(block + noise * random.standard_normal(block.shape, np.float32))
