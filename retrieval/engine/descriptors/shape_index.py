"""Shape index and curvedness (Koenderink and van Doorn, 1992) of brightness, taken as a landscape.

The shape index says which form the surface has at a pixel, from cup through saddle to cap. The curvedness
says how strongly.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import Floats, count_jointly, extractor, grey, pyramid, roots
from retrieval.engine.descriptors.projection import projected

FORMS = 11
CURVEDNESS = np.array([0.3, 0.7, 1.5, 3, 6, 12])


def forms(levels: Floats) -> NDArray:
    smooth = cv2.GaussianBlur(levels, (0, 0), 0.7)
    xx, xy, yy = (cv2.Sobel(smooth, -1, 2 - order, order, scale=0.25) for order in range(3))
    mean, deviation = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    form = ((np.arctan2(mean, deviation) / np.pi + 0.5) * FORMS).astype(np.intp)
    curvedness = np.digitize(np.hypot(mean, deviation), CURVEDNESS)
    # A flat place has no form, only rounding noise.
    return count_jointly((form * (curvedness > 0), FORMS), (curvedness, len(CURVEDNESS) + 1))


def describe(picture: Image.Image) -> Features:
    return roots(map(forms, pyramid(grey(picture).astype(np.float32), 3)))


DESCRIPTOR = projected(
    "shape-index",
    "Blobs, ridges and saddles of brightness at three scales, in any direction.",
    version=1,
    extractor=extractor("shape-index", 1, describe),
    dimensions=32,
    whitening=0.25,
)
