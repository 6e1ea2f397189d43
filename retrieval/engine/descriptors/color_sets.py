"""Binary colour sets (Smith and Chang, 1996): one bit for each of 166 colours, set if it is present."""

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Descriptor, Features
from retrieval.engine.descriptors.pixels import count_jointly, extractor, shares

LEAST_SHARE = 0.001
HUES, GREYS = 18, 4


def describe(picture: Image.Image) -> Features:
    """18 hues × 3 saturations × 3 values, then 4 greys. The median filter removes specks."""
    hsv = cv2.cvtColor(cv2.medianBlur(np.asarray(picture), 3), cv2.COLOR_RGB2HSV)
    hue, saturation, value = cv2.split(hsv.astype(np.int16))
    vivid = (hue + 5) // 10 % HUES * 9 + (saturation - 25) // 77 * 3 + (value - 25) // 77
    colours = np.where((saturation < 25) | (value < 25), HUES * 9 + value // 64, vivid)
    return np.packbits(shares(count_jointly((colours, HUES * 9 + GREYS))) >= LEAST_SHARE)


DESCRIPTOR = Descriptor(
    "color-sets",
    "Which of 166 colours appear at all, in 21 bytes.",
    version=1,
    extractor=extractor("color-sets", 1, describe),
    fit=lambda features: {},
    encode=lambda features, fitted: np.array(features, np.uint8),
    layout="binary",
)
