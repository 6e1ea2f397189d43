"""SIFT keypoints, extracted once for `bow`, `vlad`, `fisher`, `hash` and the geometry check.

A keypoint is one row of 72 bytes: its frame as four float16 values, then 128 RootSIFT values of four bits.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.base import Extractor, Features

KEYPOINTS = 800
FRAME_BYTES = 8
ROW_BYTES = FRAME_BYTES + 64
# A quarter of OpenCV's default, so that smooth and dim objects have keypoints too.
CONTRAST = 0.01
# Describing twice the usual neighbourhood makes a keypoint more distinctive in a small picture.
SUPPORT = 2


def describe(picture: Image.Image) -> Features:
    grey = np.asarray(picture.convert("L"))
    sift = cv2.SIFT_create(KEYPOINTS, 3, CONTRAST, 15, 1.6, cv2.CV_8U, True)
    # OpenCV keeps every keypoint that ties with the last, and on a regular pattern they all do.
    points = sorted(sift.detect(grey), key=lambda point: -point.response)[:KEYPOINTS]
    if not points:
        return np.zeros((0, ROW_BYTES), np.uint8)
    for point in points:
        point.size *= SUPPORT
    points, histograms = sift.compute(grey, points)
    places = np.array([(point.pt[0] + 0.5, point.pt[1] + 0.5, point.size, point.angle) for point in points])
    places /= (*picture.size, max(picture.size), 360)
    roots = np.sqrt(histograms, dtype=np.float32).round().clip(max=15).astype(np.uint8)
    return np.hstack([places.astype("<f2").view(np.uint8), roots[:, :64] << 4 | roots[:, 64:]])


def frames(keypoints: Features) -> NDArray[np.float32]:
    """Per keypoint: x and y as shares of width and height, size as a share of the longer edge, and turns."""
    return np.ascontiguousarray(keypoints[:, :FRAME_BYTES]).view("<f2").astype(np.float32)


def appearances(keypoints: Features) -> NDArray[np.float32]:
    """Unit RootSIFT vectors (Arandjelović and Zisserman, 2012)."""
    packed = keypoints[:, FRAME_BYTES:]
    roots = np.hstack([packed >> 4, packed & 15]).astype(np.float32)
    roots /= np.sqrt(np.einsum("ij,ij->i", roots, roots)).clip(1)[:, None]
    return roots


SIFT = Extractor("sift", 1, 384, lambda pictures: [describe(picture) for picture in pictures])
