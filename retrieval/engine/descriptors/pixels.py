"""The steps that global descriptors share between a picture and a histogram."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.base import Extractor, Features

SIDE = 192
"""The longer edge at which global descriptors look. It is shared, so that one small picture serves all."""

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]


def extractor(name: str, version: int, describe: Callable[[Image.Image], Features]) -> Extractor:
    def extract(pictures: Sequence[Image.Image]) -> list[Features]:
        return [describe(picture) for picture in pictures]

    return Extractor(name, version, SIDE, extract)


def grey(picture: Image.Image, size: tuple[int, int] | None = None) -> Bytes:
    """Brightness alone: at `size`, or else SIDE long and wide enough for filters to fit in."""
    if size is None:
        width, height = (max(32, round(edge * SIDE / max(picture.size))) for edge in picture.size)
        size = width, height
    return resized(np.asarray(picture.convert("L")), size)


def resized(values: NDArray, size: tuple[int, int]) -> NDArray:
    shrinks = size[0] <= values.shape[1] and size[1] <= values.shape[0]
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def shares(counts: NDArray) -> Floats:
    """A flat histogram that sums to 1; uniform if nothing was counted."""
    total = counts.sum()
    return (counts.ravel() / total if total else np.full(counts.size, 1 / counts.size)).astype(np.float32)


def roots(*histograms: NDArray) -> NDArray[np.float16]:
    """Square roots of shares, whose inner product is the Bhattacharyya coefficient: no one bin dominates."""
    joined = np.concatenate([shares(counts) for counts in histograms])
    return np.sqrt(joined / len(histograms)).astype(np.float16)
