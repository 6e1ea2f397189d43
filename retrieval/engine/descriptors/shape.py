"""Shape: the directions of edges, region by region."""

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import extractor, grey, roots
from retrieval.engine.descriptors.projection import projected

CELLS = np.add.outer(np.arange(96) // 24 * 4, np.arange(96) // 24)


def describe(picture: Image.Image) -> Features:
    levels = grey(picture, (96, 96))
    strength, angle = cv2.cartToPolar(
        cv2.Sobel(levels, cv2.CV_32F, 1, 0), cv2.Sobel(levels, cv2.CV_32F, 0, 1)
    )
    direction = (angle * (12 / np.pi) + 0.5).astype(np.intp) % 12
    cells = np.bincount((CELLS * 12 + direction).ravel(), strength.ravel(), 192).reshape(16, 12)
    return roots(cells, cells.sum(axis=0))


DESCRIPTOR = projected(
    "shape", "Which way the edges run, and where they lie.", 1, extractor("shape", 1, describe), 48, 0.1
)
