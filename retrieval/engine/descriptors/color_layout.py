"""Colour layout: the low frequencies of an 8 × 8 grid of mean colours, in the manner of MPEG-7."""

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import extractor, resized
from retrieval.engine.descriptors.projection import projected

GRID = 8
FREQUENCY = np.add.outer(np.arange(GRID), np.arange(GRID))
KEPT = FREQUENCY < 5
CHANNEL_WEIGHTS = (1, 2.5, 2.5)
"""Lightness varies far more than the two colour axes, and would drown them."""


def describe(picture: Image.Image) -> Features:
    cells = resized(np.asarray(picture), (GRID, GRID))
    lab = cv2.cvtColor(cells.astype(np.float32) / 255, cv2.COLOR_RGB2Lab) - np.array([50, 0, 0], np.float32)
    bands = [
        weight * cv2.dct(plane)[KEPT] for weight, plane in zip(CHANNEL_WEIGHTS, cv2.split(lab), strict=True)
    ]
    coefficients = np.concatenate(bands)
    return (np.sign(coefficients) * np.abs(coefficients) ** 0.6).astype(np.float16)


DESCRIPTOR = projected(
    "color-layout",
    "Which colours lie where; suits painted sketches.",
    version=1,
    extractor=extractor("color-layout", 1, describe),
    dimensions=32,
    whitening=0,
    signed=True,
)
