"""Texture: local binary patterns (Ojala et al., 2002) at three scales and three steps of contrast."""

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import (
    Bytes,
    count_bytes,
    extractor,
    grey,
    merged_with,
    pyramid,
    roots,
)
from retrieval.engine.descriptors.projection import projected

STEPS = (2, 10, 32)
RING = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
"""The neighbours (down, right) behind a pattern's bits, the highest bit first."""

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
BINS = merged_with(np.packbits(_BITS[:, [RING.index((y, -x)) for y, x in RING]]).astype(np.intp))
"""A pattern and its mirror image are the same texture."""


def patterns(above: Bytes, centres: Bytes, below: Bytes) -> Bytes:
    """For each step, and each pixel but the first and last: which neighbours are that much brighter."""
    bars = np.vstack([cv2.add(centres[None, 1:-1], step) for step in STEPS])
    codes = np.zeros_like(bars)
    for y, x in RING:
        codes += codes
        codes += ((above, centres, below)[y + 1][x + 1 :][: bars.shape[1]] > bars).view(np.uint8)
    return codes


def describe(picture: Image.Image) -> Features:
    # For speed, every second row of the finest scale does, and all rows are laid end to end in one line.
    scales = pyramid(grey(picture), 3)
    bands = [
        [scale[y : len(scale) - 2 + y : stride] for y in range(3)]
        for scale, stride in zip(scales, (2, 1, 1), strict=True)
    ]
    ends = np.zeros(1, np.uint8)
    codes = patterns(*(np.concatenate([ends, *rows, ends], axis=None) for rows in zip(*bands, strict=True)))
    histograms, start = [], 0
    for _, centres, _ in bands:
        for step in codes[:, start : start + centres.size].reshape(-1, *centres.shape):
            histograms.append(np.bincount(BINS, count_bytes(step[:, 1:-1])))
        start += centres.size
    return roots(histograms, power=0.45)


DESCRIPTOR = projected(
    "texture",
    "Fine patterns of light and dark, whatever their colour.",
    version=2,
    extractor=extractor("texture", 3, describe),
    dimensions=40,
    whitening=0.25,
)
