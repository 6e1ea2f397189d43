"""Shape from regions: the figure is cut from its ground, framed, and described by a quadtree."""

import cv2
import numpy as np
from PIL import Image

from retrieval.engine.descriptors.base import Features
from retrieval.engine.descriptors.pixels import Bytes, Floats, extractor, grey, resized
from retrieval.engine.descriptors.projection import projected

DEPTH = 4
FRAME = 64


def figure(levels: Bytes) -> Bytes:
    """Of the two sides of Otsu's threshold, the one that touches the border less, cut to its bounding box."""
    _, mask = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
    if np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.5:
        mask = 1 - mask
    left, top, width, height = cv2.boundingRect(cv2.medianBlur(mask, 3))
    return mask[top : top + height, left : left + width] if width else mask


def framed(mask: Bytes) -> Floats:
    """Centred in a square, so that proportions survive."""
    margins = [((max(mask.shape) - edge) // 2, (max(mask.shape) - edge + 1) // 2) for edge in mask.shape]
    return resized(np.pad(mask, margins).astype(np.float32), (FRAME, FRAME))


def describe(picture: Image.Image) -> Features:
    """For every node, the share of it that the figure covers, and how mixed its four children are."""
    square = framed(figure(grey(picture)))
    parts = []
    for depth in range(1, DEPTH + 1):
        nodes = 2**depth
        cover = resized(square, (nodes, nodes))
        quarters = resized(square, (2 * nodes, 2 * nodes))
        mixed = resized(np.sqrt((quarters * (1 - quarters)).clip(0)), (nodes, nodes))
        parts += [(cover.ravel() - 0.5) / nodes, 4 * mixed.ravel() / nodes]
    return np.concatenate(parts).astype(np.float16)


DESCRIPTOR = projected(
    "quadtree",
    "The silhouette of the main figure, wherever it stands and whatever its size.",
    version=1,
    extractor=extractor("quadtree", 1, describe),
    dimensions=32,
    whitening=0,
    signed=True,
)
