"""Data sets whose folders are the truth: their cached features, and how well a method ranks them."""

import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import DATA
from retrieval.engine import descriptors
from retrieval.engine.descriptors.base import Extractor, Features, Fitted
from retrieval.engine.picture import decode

CACHE = Path(tempfile.gettempdir()) / "relevue-features"
BATCH = 16


@cache
def paths(data_set: str) -> list[Path]:
    return sorted((DATA / data_set).glob("*/*.jpg"))


def labels(data_set: str) -> NDArray[np.intp]:
    return np.unique([path.parent.name for path in paths(data_set)], return_inverse=True)[1]


@dataclass(frozen=True)
class Extracted:
    features: list[Features]
    cpu_seconds: float
    """Per image, without decoding."""


def extracted(data_set: str, extractor: Extractor) -> Extracted:
    """Computed once per extractor name and version, then read from the temp folder."""
    file = CACHE / f"{data_set}-{extractor.name}-{extractor.version}.npz"
    if not file.exists():
        fresh = extract(paths(data_set), extractor)
        CACHE.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=CACHE, delete=False) as draft:
            ends = np.cumsum([len(features) for features in fresh.features])
            np.savez(draft, values=np.concatenate(fresh.features), ends=ends, cpu_seconds=fresh.cpu_seconds)
        Path(draft.name).replace(file)
    with np.load(file) as stored:
        return Extracted(np.split(stored["values"], stored["ends"][:-1]), float(stored["cpu_seconds"]))


def extract(files: list[Path], extractor: Extractor) -> Extracted:
    extractor.extract([decode(files[0], extractor.side)])  # Loading a model is not a cost per image.
    features: list[Features] = []
    seconds = 0.0
    for first in range(0, len(files), BATCH):
        pictures = [decode(file, extractor.side) for file in files[first : first + BATCH]]
        start = time.process_time()
        features += extractor.extract(pictures)
        seconds += time.process_time() - start
    return Extracted(features, seconds / len(files))


@cache
def fitted(data_set: str, name: str) -> Fitted:
    descriptor = descriptors.get(name)
    return descriptor.fit(extracted(data_set, descriptor.extractor).features)


@cache
def vectors(data_set: str, name: str) -> Any:
    """The descriptor's rows for the data set, fitted to that same set as an index would be."""
    descriptor = descriptors.get(name)
    return descriptor.encode(extracted(data_set, descriptor.extractor).features, fitted(data_set, name))


def similarities(data_set: str, weights: Mapping[str, float]) -> NDArray[np.float32]:
    """Every image against every other, under a method."""
    return np.sum([weight * _similarities(data_set, name) for name, weight in weights.items()], axis=0)


def _similarities(data_set: str, name: str) -> NDArray[np.float32]:
    rows, layout = vectors(data_set, name), descriptors.get(name).layout
    if layout == "binary":
        signs = np.unpackbits(rows, axis=1).astype(np.float32) * 2 - 1
        return signs @ signs.T / signs.shape[1]
    return (rows @ rows.T).toarray() if layout == "sparse" else rows @ rows.T


def mean_average_precision(scores: NDArray, truth: NDArray) -> float:
    """Over the full ranking, each image in turn the query and itself left out."""
    hits = _hits(np.where(np.eye(len(truth), dtype=bool), -np.inf, scores), truth)[:, :-1]
    precision = hits.cumsum(axis=1) / np.arange(1, len(truth))
    return float(((precision * hits).sum(axis=1) / hits.sum(axis=1)).mean())


def ns_score(scores: NDArray, truth: NDArray) -> float:
    """UKBench's measure: views of the query's object among the top four, the query included."""
    return float(_hits(scores, truth)[:, :4].sum(axis=1).mean())


def _hits(scores: NDArray, truth: NDArray) -> NDArray[np.bool_]:
    # Files are listed folder by folder, so ties left in that order would flatter a coarse descriptor.
    shuffled = np.random.default_rng(0).permutation(len(truth))
    return truth[shuffled][np.argsort(-scores[:, shuffled], axis=1, kind="stable")] == truth[:, None]
