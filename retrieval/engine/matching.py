"""The keypoints of two pictures that look alike and agree on one affine map between the pictures."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from retrieval.engine.descriptors import sift
from retrieval.engine.descriptors.base import Features

RATIO = 0.9
"""Lowe's test, set leniently because the checks of geometry follow."""
TURN = 1 / 12
OCTAVES = 0.75
TOLERANCE = 0.025
"""How far from its predicted place a keypoint may lie, as a share of the picture."""
CHANCE = 6
"""Unrelated pictures often reach this many matches: any three fit an affine map exactly."""


class Keypoints(NamedTuple):
    frames: NDArray[np.float32]
    appearances: NDArray[np.float32]


def unpacked(features: Features) -> Keypoints:
    return Keypoints(sift.frames(features), sift.appearances(features))


def matches(one: Keypoints, other: Keypoints) -> NDArray[np.float32]:
    """A row per match: x and y in one picture and then in the other, as shares of width and height."""
    none = np.zeros((0, 4), np.float32)
    if min(len(one.frames), len(other.frames)) < 3:
        return none
    here, there = _alike(one.appearances, other.appearances)
    if len(here) < 3:
        return none
    pairs = _same_turn_and_zoom(one.frames[here], other.frames[there])
    if len(pairs) < 3:
        return none
    affine, inliers = cv2.estimateAffine2D(
        pairs[:, :2].copy(), pairs[:, 2:].copy(), ransacReprojThreshold=TOLERANCE, maxIters=300, refineIters=0
    )
    if affine is None or not np.isfinite(affine).all():
        return none
    # No camera mirrors a scene, or squeezes it into a line.
    if np.linalg.det(affine[:, :2]) <= 0 or np.linalg.cond(affine[:, :2]) > 8:
        return none
    return pairs[inliers.ravel() > 0]


def _alike(one: NDArray, other: NDArray) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pairs that are each other's nearest, and clearly nearer than the runner-up."""
    cosines = one @ other.T
    here, there = np.arange(len(one)), cosines.argmax(axis=1)
    best = cosines[here, there]
    mutual = best >= cosines.max(axis=0)[there]
    cosines[here, there] = -1
    kept = mutual & (1 - best < RATIO**2 * (1 - cosines.max(axis=1)))
    return here[kept], there[kept]


def _same_turn_and_zoom(one: NDArray, other: NDArray) -> NDArray[np.float32]:
    """The places of the largest group of pairs that agree on both, which spares RANSAC most outliers."""
    turns, zooms = other[:, 3] - one[:, 3], np.log2(other[:, 2] / one[:, 2])
    agree = (abs((turns - turns[:, None] + 0.5) % 1 - 0.5) < TURN) & (abs(zooms - zooms[:, None]) < OCTAVES)
    # One spot can be a keypoint at several angles, and counts once.
    return np.unique(np.hstack([one[:, :2], other[:, :2]])[agree[agree.sum(axis=1).argmax()]], axis=0)
