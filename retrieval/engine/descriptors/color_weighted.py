"""The RGB histogram, with each bin shared among the bins that look like it (Hafner et al., 1995)."""

from functools import cache

import cv2
import numpy as np

from retrieval.engine.descriptors.pixels import (
    Floats,
)
from retrieval.engine.descriptors.projection import projected
from retrieval.engine.descriptors.rgb import HISTOGRAM

TOLERANCE = 6
"""The CIELAB distance at which two colours count as 60% alike."""


@cache
def likeness() -> Floats:
    centres = (np.indices((8, 8, 8), np.float32).reshape(3, 1, -1).T + 0.5) / 8
    lab = cv2.cvtColor(centres, cv2.COLOR_RGB2Lab)
    weights = np.exp(-np.square(lab - lab.swapaxes(0, 1)).sum(axis=2) / (2 * TOLERANCE**2))
    weights[weights < 1e-4] = 0
    return weights / weights.sum(axis=1, keepdims=True)


def weighted(histograms: Floats) -> Floats:
    return np.sqrt(histograms @ likeness())


DESCRIPTOR = projected(
    "color-weighted",
    "How much of each colour the picture holds, with colours that look alike counted as alike.",
    version=1,
    extractor=HISTOGRAM,
    dimensions=64,
    whitening=0,
    prepare=weighted,
)
