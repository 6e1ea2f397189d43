"""Texture: local binary patterns at three scales."""

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import Bytes, extractor, grey, roots
from retrieval.engine.descriptors.projection import projected

RING = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]


def patterns(levels: Bytes) -> Features:
    centre = levels[1:-1, 1:-1]
    height, width = centre.shape
    codes = np.zeros_like(centre)
    for y, x in RING:
        codes += codes
        codes += levels[y : y + height, x : x + width] > centre
    return cv2.calcHist([codes], [0], None, [256], [0, 256])


def describe(picture: Image.Image) -> Features:
    fine = grey(picture)
    middle = cv2.pyrDown(fine)
    return roots(patterns(fine), patterns(middle), patterns(cv2.pyrDown(middle)))


DESCRIPTOR = projected(
    "texture",
    "Fine patterns of light and dark, whatever their colour.",
    1,
    extractor("texture", 1, describe),
    64,
    0.25,
)
