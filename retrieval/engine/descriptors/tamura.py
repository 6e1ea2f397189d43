"""Tamura texture (Tamura et al., 1978): coarseness, contrast and direction, counted jointly per pixel."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import Bytes, Floats, count_jointly, extractor, gradient, grey, roots
from retrieval.engine.descriptors.projection import projected

WINDOWS = (1, 2, 4, 8, 16)
CONTRASTS = np.array([2, 5, 10, 20, 35])
NEIGHBOURHOOD = (9, 9)
DIRECTIONS = 8
WEAKEST_EDGE = 24


def coarseness(levels: Floats) -> NDArray:
    """The window size at which the two sides of a pixel differ most."""
    differences = []
    for window in WINDOWS:
        means = cv2.blur(levels, (window, window))
        sides = np.zeros(window + 1, np.float32)
        sides[[0, -1]] = -1, 1
        across, down = cv2.filter2D(means, -1, sides[None]), cv2.filter2D(means, -1, sides[:, None])
        # Large windows nearly always win on photos unless small ones are favoured a little.
        differences.append(np.maximum(np.abs(across), np.abs(down)) / window**0.25)
    return np.argmax(differences, axis=0)


def contrast(levels: Floats) -> NDArray:
    """The local standard deviation over the fourth root of the kurtosis."""
    squares = np.square(levels - cv2.blur(levels, NEIGHBOURHOOD))
    variance, fourth = cv2.blur(squares, NEIGHBOURHOOD), cv2.blur(np.square(squares), NEIGHBOURHOOD)
    return np.digitize(variance / np.maximum(fourth, 1e-3) ** 0.25, CONTRASTS)


def direction(levels: Bytes) -> NDArray:
    strength, angle = gradient(levels)
    nearest = np.rint(angle * (DIRECTIONS / np.pi)).astype(np.intp) % DIRECTIONS
    return np.where(strength < WEAKEST_EDGE, DIRECTIONS, nearest)


def describe(picture: Image.Image) -> Features:
    levels = grey(picture)
    exact = levels.astype(np.float32)
    counts = count_jointly(
        (coarseness(exact), len(WINDOWS)),
        (contrast(exact), len(CONTRASTS) + 1),
        (direction(levels), DIRECTIONS + 1),
    )
    return roots([counts])


DESCRIPTOR = projected(
    "tamura",
    "Coarseness, contrast and direction, as people describe texture.",
    version=1,
    extractor=extractor("tamura", 1, describe),
    dimensions=32,
    whitening=0.2,
)
