"""Triangles drawn from a distance matrix, as three rows of sides: the shortest, the middle, the longest."""

import numpy as np

from retrieval.engine.metric.formulas import Floats

POOL_PER_ANOMALOUS = 10


def uniform(matrix: Floats, count: int, generator: np.random.Generator) -> Floats:
    """`count` triangles of three different objects, less those with a side of zero."""
    size = len(matrix)
    i, j, k = (generator.integers(size - taken, size=count) for taken in range(3))
    j += j >= i
    k += k >= np.minimum(i, j)
    k += k >= np.maximum(i, j)
    sides = np.sort([matrix[i, j], matrix[j, k], matrix[i, k]], axis=0)
    return sides.compress(sides[0] > 0, axis=1)


def anomalous(matrix: Floats, count: int, generator: np.random.Generator) -> Floats:
    """From a larger draw, the triangles whose longest side most exceeds the other two together."""
    pool = uniform(matrix, count * POOL_PER_ANOMALOUS, generator)
    return pool.take(np.argsort((pool[0] + pool[1]) / pool[2])[:count], axis=1)


def draw(matrix: Floats, count: int = 100_000, anomalous_share: float = 0.1, seed: int = 0) -> Floats:
    generator = np.random.default_rng(seed)
    odd = round(count * anomalous_share)
    return np.hstack([uniform(matrix, count - odd, generator), anomalous(matrix, odd, generator)])
