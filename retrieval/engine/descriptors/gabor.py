"""Gabor texture (Manjunath and Ma, 1996): the mean and spread of responses to waves of 24 kinds."""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import Floats, extractor, grey, pyramid
from retrieval.engine.descriptors.projection import projected

SCALES, DIRECTIONS = 4, 6
WAVELENGTH, WIDTH, RADIUS = 3.5, 1.8, 4


@cache
def filters() -> list[tuple[Floats, Floats]]:
    """The even and odd filter of each direction. Neither responds to plain brightness."""
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    window = np.exp(-(x**2 + y**2) / (2 * WIDTH**2))
    window /= window.sum()
    bank = []
    for angle in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
        wave = np.exp(2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / WAVELENGTH)
        kernel = window * (wave - (window * wave).sum())
        bank.append((kernel.real.astype(np.float32), kernel.imag.astype(np.float32)))
    return bank


def describe(picture: Image.Image) -> Features:
    moments = [
        cv2.meanStdDev(cv2.magnitude(cv2.filter2D(scale, -1, even), cv2.filter2D(scale, -1, odd)))
        for scale in pyramid(grey(picture).astype(np.float32), SCALES)
        for even, odd in filters()
    ]
    return np.log(np.ravel(moments) + 0.5).astype(np.float16)


DESCRIPTOR = projected(
    "gabor",
    "How strongly the picture is striped, at four scales and in six directions.",
    version=1,
    extractor=extractor("gabor", 1, describe),
    dimensions=24,
    whitening=0.25,
)
