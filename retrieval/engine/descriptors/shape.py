"""Shape from edges: how their direction changes along them (straight, bent, cornered), and where they lie."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import (
    Bytes,
    count_bytes,
    extractor,
    gradient,
    grey,
    merged_with,
    pyramid,
    roots,
)
from retrieval.engine.descriptors.projection import projected

DIRECTIONS = 12
NO_EDGE = DIRECTIONS
WEAKEST_EDGE = 24
GAP = 2
GRID = 4

# A dark shape on light and a light one on dark have opposite directions, and are counted as one.
_OPPOSITE = np.append(np.roll(np.arange(DIRECTIONS), DIRECTIONS // 2), np.arange(NO_EDGE, 16))
_PAIRS = np.flatnonzero(np.maximum(*np.divmod(np.arange(256), 16)) <= NO_EDGE)[:-1]
_PAIR_BINS = merged_with(np.searchsorted(_PAIRS, _OPPOSITE[_PAIRS // 16] * 16 + _OPPOSITE[_PAIRS % 16]))
_CELLS = np.arange(GRID**2, dtype=np.uint8).reshape(GRID, GRID) * 16


def directions(levels: Bytes) -> Bytes:
    strength, angle = gradient(levels)
    nearest = cv2.convertScaleAbs(angle, alpha=DIRECTIONS / (2 * np.pi))
    nearest *= nearest < DIRECTIONS
    return np.maximum(nearest, (strength < WEAKEST_EDGE) * np.uint8(NO_EDGE))


def pairs(first: Bytes, second: Bytes) -> NDArray:
    """How often two directions meet. Pairs without any edge are left out: empty space is no shape."""
    return np.bincount(_PAIR_BINS, count_bytes(first * 16 + second)[_PAIRS])


def layout(edges: Bytes) -> NDArray:
    cells = cv2.resize(_CELLS, edges.shape[::-1], interpolation=cv2.INTER_NEAREST)
    counts = count_bytes(cells + edges).reshape(GRID**2, 16)
    return counts[:, :DIRECTIONS].reshape(GRID**2, 2, -1).sum(axis=1)


def describe(picture: Image.Image) -> Features:
    scales = [directions(scale) for scale in pyramid(grey(picture), 2)]
    across = [pairs(edges[:, GAP:], edges[:, :-GAP]) for edges in scales]
    down = [pairs(edges[GAP:], edges[:-GAP]) for edges in scales]
    return roots([*across, *down, layout(scales[-1])])


DESCRIPTOR = projected(
    "shape",
    "How the edges run and bend, and where they lie.",
    version=2,
    extractor=extractor("shape", 3, describe),
    dimensions=32,
    whitening=0.2,
)
