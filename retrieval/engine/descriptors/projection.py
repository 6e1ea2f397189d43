"""From features to short unit vectors: centring, PCA and partial whitening."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from retrieval.engine.descriptors.base import Descriptor, Extractor, Features, Fitted

Prepare = Callable[[NDArray[np.float32]], NDArray[np.float32]]


def unit(rows: NDArray) -> NDArray[np.float32]:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return (rows / np.maximum(lengths, 1e-12)).astype(np.float32)


def fit_projection(rows: NDArray, dimensions: int, whitening: float) -> Fitted:
    """Each kept axis is divided by its variance to the power `whitening`: 0 is plain PCA, 0.5 whitens fully.

    Few pictures say little about a mean and nothing about most axes. So the mean is drawn towards the
    origin, and a sample too small to span the axes keeps all features as they are.
    """
    count = len(rows)
    mean = rows.sum(axis=0, dtype=np.float32) / (count + 1)
    if count < 2 * dimensions:
        return {"mean": mean}
    variances, axes = _principal_axes(rows - mean, dimensions)
    floor = max(variances[0], 1e-12) * 1e-3
    return {"mean": mean, "axes": (axes / (variances.clip(0) + floor) ** whitening).astype(np.float32)}


def _principal_axes(centred: NDArray, dimensions: int) -> tuple[NDArray, NDArray]:
    """Long rows are first narrowed by subspace iteration (Halko et al., 2011), which is many times faster."""
    length, width = centred.shape[1], dimensions + max(16, dimensions // 2)
    if length <= 2 * width:
        basis = np.eye(length, dtype=np.float32)
    else:
        basis = np.random.default_rng(0).standard_normal((length, width), np.float32)
        for _ in range(3):
            basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    reduced = (centred @ basis).astype(np.float64)
    variances, axes = np.linalg.eigh(reduced.T @ reduced)
    return variances[::-1][:dimensions], basis @ axes[:, ::-1][:, :dimensions]


def project(rows: NDArray, fitted: Fitted) -> NDArray[np.float32]:
    centred = rows - fitted["mean"]
    return unit(centred @ fitted["axes"] if "axes" in fitted else centred)


def projected(
    name: str,
    summary: str,
    version: int,
    extractor: Extractor,
    dimensions: int,
    whitening: float,
    prepare: Prepare = np.asarray,
    signed: bool = False,
) -> Descriptor:
    """A dense descriptor: the extractor's vectors, passed through `prepare` and then projected."""

    def rows(features: Sequence[Features]) -> NDArray[np.float32]:
        return prepare(np.asarray(features, np.float32))

    return Descriptor(
        name,
        summary,
        version,
        extractor,
        fit=lambda features: fit_projection(rows(features), dimensions, whitening),
        encode=lambda features, fitted: project(rows(features), fitted),
        parameters={"dimensions": dimensions, "whitening": whitening},
        signed=signed,
    )
