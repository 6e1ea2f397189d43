"""Colour: a histogram over hue, saturation and value, in which a pixel counts for the bins around it."""

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import (
    Floats,
    extractor,
    roots,
)
from retrieval.engine.descriptors.projection import projected

FINE = [60, 16, 16]


def _spread(fine: int, bins: int, circular: bool = False) -> Floats:
    """How each fine bin is split between the two nearest bins, so that like colours never fall apart."""
    offsets = (np.arange(fine) + 0.5) / fine - np.linspace(0, 1, bins, endpoint=not circular)[:, None]
    distances = np.abs((offsets + 0.5) % 1 - 0.5) * bins if circular else np.abs(offsets) * (bins - 1)
    return (1 - distances).clip(0).astype(np.float32)


HUES = _spread(FINE[0], 20, circular=True)
SHADES = np.kron(_spread(FINE[1], 7), _spread(FINE[2], 7)).T


def describe(picture: Image.Image) -> Features:
    hsv = cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2HSV)
    fine = cv2.calcHist([hsv], [0, 1, 2], None, FINE, [0, 180, 0, 256, 0, 256])
    return roots([HUES @ fine.reshape(FINE[0], -1) @ SHADES], power=1 / 3)


DESCRIPTOR = projected(
    "color",
    "Which colours the picture holds, and how much of each.",
    version=2,
    extractor=extractor("color", 2, describe),
    dimensions=64,
    whitening=0,
)
