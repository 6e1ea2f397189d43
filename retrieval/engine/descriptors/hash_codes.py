"""Binary codes: the signs of a VLAD vector, turned by iterative quantisation (Gong and Lazebnik, 2011)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.descriptors import vlad
from retrieval.engine.descriptors.base import Descriptor, Features, Fitted

BITS = 512
ROUNDS = 10


def fit(features: Sequence[Features]) -> Fitted:
    fitted = vlad.DESCRIPTOR.fit(features)
    vectors = vlad.DESCRIPTOR.encode(features, fitted)
    axes = np.eye(vectors.shape[1], dtype=np.float32) if "axes" in fitted else _main_axes(vectors)
    vectors = vectors @ axes
    planes = np.random.default_rng(0).standard_normal((axes.shape[1], BITS), np.float32)
    for _ in range(ROUNDS):
        left, _, right = np.linalg.svd(vectors.T @ np.sign(vectors @ planes), full_matrices=False)
        planes = left @ right
    return {**fitted, "planes": axes @ planes}


def _main_axes(vectors: NDArray) -> NDArray[np.float32]:
    """A small sample's VLAD vectors keep thousands of dimensions, too many for the bits to share."""
    return np.linalg.svd(vectors, full_matrices=False).Vh[: max(32, len(vectors) // 2)].T


def encode(features: Sequence[Features], fitted: Fitted) -> NDArray[np.uint8]:
    return np.packbits(vlad.DESCRIPTOR.encode(features, fitted) @ fitted["planes"] > 0, axis=1)


DESCRIPTOR = Descriptor(
    "hash",
    f"Small details as a code of {BITS // 8} bytes, compared bit by bit. The smallest index.",
    1,
    vlad.DESCRIPTOR.extractor,
    fit,
    encode,
    layout="binary",
    parameters={**vlad.DESCRIPTOR.parameters, "bits": BITS},
)
