"""The steps that global descriptors share between a picture and a histogram."""

import math
from collections.abc import Callable, Iterable, Sequence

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


def grey(picture: Image.Image) -> Bytes:
    """Brightness alone: SIDE long, and wide enough for filters to fit in."""
    width, height = (max(32, round(edge * SIDE / max(picture.size))) for edge in picture.size)
    return resized(np.asarray(picture.convert("L")), (width, height))


def resized(values: NDArray, size: tuple[int, int]) -> NDArray:
    shrinks = size[0] <= values.shape[1] and size[1] <= values.shape[0]
    return cv2.resize(values, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def shares(counts: NDArray) -> Floats:
    return (counts.ravel() / counts.sum()).astype(np.float32)


def roots(histograms: Iterable[NDArray], power: float = 0.5) -> NDArray[np.float16]:
    """Histograms as one unit vector, each with an equal part. Roots keep any one bin from dominating."""
    parts = [counts.ravel() for counts in histograms]
    sizes = np.array([len(part) for part in parts])
    # The tiny addend makes a histogram in which nothing was counted uniform.
    values = (np.concatenate(parts, dtype=np.float32) + 1e-12) ** power
    lengths = np.sqrt(np.add.reduceat(values * values, sizes.cumsum() - sizes) * len(parts))
    return (values / lengths.repeat(sizes)).astype(np.float16)


def pyramid(levels: NDArray, count: int) -> list[NDArray]:
    """The picture at `count` scales, each half the one before."""
    scales = [levels]
    while len(scales) < count:
        # Unlike pyrDown, which keeps the even pixels, this treats a mirror image alike.
        smooth = cv2.GaussianBlur(scales[-1], (3, 3), 0)
        scales.append(resized(smooth, (smooth.shape[1] // 2, smooth.shape[0] // 2)))
    return scales


def gradient(levels: Bytes) -> tuple[Floats, Floats]:
    """Each pixel's edge strength (four times the step in brightness) and direction (0 to 2π)."""
    return cv2.cartToPolar(cv2.Sobel(levels, cv2.CV_32F, 1, 0), cv2.Sobel(levels, cv2.CV_32F, 0, 1))


def count_bytes(codes: Bytes) -> Floats:
    return cv2.calcHist([codes], [0], None, [256], [0, 256]).ravel()


def count_jointly(*axes: tuple[NDArray, int]) -> NDArray[np.intp]:
    """The joint histogram of several (bin of each pixel, number of bins)."""
    bins, sizes = zip(*axes, strict=True)
    return np.bincount(np.ravel_multi_index(bins, sizes, mode="clip").ravel(), minlength=math.prod(sizes))


def merged_with(twins: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each bin, its number in a smaller histogram in which bin i and bin twins[i] are one."""
    return np.unique(np.minimum(np.arange(len(twins)), twins), return_inverse=True)[1]
