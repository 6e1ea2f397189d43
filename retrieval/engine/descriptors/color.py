"""Colour: a histogram over hue, saturation and value."""

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import extractor, roots
from retrieval.engine.descriptors.projection import projected


def describe(picture: Image.Image) -> Features:
    hsv = cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2HSV)
    return roots(cv2.calcHist([hsv], [0, 1, 2], None, [18, 4, 4], [0, 180, 0, 256, 0, 256]))


DESCRIPTOR = projected(
    "color",
    "Which colours the picture holds, and how much of each.",
    1,
    extractor("color", 1, describe),
    64,
    0.1,
)
