"""The plain colour histogram: eight levels each of red, green and blue."""

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import extractor, shares
from retrieval.engine.descriptors.projection import projected


def histogram(picture: Image.Image) -> Features:
    """512 shares that sum to 1. The bin of a pixel is 64 × (red ÷ 32) + 8 × (green ÷ 32) + blue ÷ 32."""
    return shares(cv2.calcHist([np.asarray(picture)], [0, 1, 2], None, [8, 8, 8], [0, 256] * 3))


HISTOGRAM = extractor("rgb", 1, histogram)
DESCRIPTOR = projected(
    "rgb",
    "How much of each of 512 colours the picture holds.",
    version=2,
    extractor=HISTOGRAM,
    dimensions=64,
    whitening=0,
    prepare=np.sqrt,
)
