"""The keypoints of two pictures that look alike and agree on one affine map between the pictures."""

from dataclasses import dataclass
from functools import cached_property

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
AXES = 30
NARROW_FROM = 200
"""Fewer keypoints say too little about their main axes, and are quickly compared in full."""


@dataclass(frozen=True)
class Keypoints:
    frames: NDArray[np.float32]
    appearances: NDArray[np.float32]

    def nearness(self, others: NDArray[np.float32]) -> NDArray[np.float32]:
        """Own appearances × others. Along this picture's main axes, that is a quarter of the work."""
        if len(self.frames) < NARROW_FROM:
            return self.appearances @ others.T
        axes, own = self._narrowed
        theirs = others @ axes
        # Minus half the squared distance, as one product.
        return own @ np.column_stack([theirs, np.ones_like(theirs[:, 0]), -_dots(theirs, theirs) / 2]).T

    @cached_property
    def _narrowed(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        centred = self.appearances - self.appearances.mean(axis=0)
        axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -AXES:].copy()
        own = self.appearances @ axes
        return axes, np.column_stack([own, -_dots(own, own) / 2, np.ones_like(own[:, 0])])


def _dots(one: NDArray, other: NDArray) -> NDArray[np.float32]:
    return np.einsum("ij,ij->i", one, other)


def unpacked(features: Features) -> Keypoints:
    return Keypoints(sift.frames(features), sift.appearances(features))


def matches(one: Keypoints, other: Keypoints, least: int = 3) -> NDArray[np.float32]:
    """A row per match: x and y in one picture and then in the other, as shares of width and height.

    It gives up as soon as there cannot be `least` of them.
    """
    none = np.zeros((0, 4), np.float32)
    if min(len(one.frames), len(other.frames)) < least:
        return none
    here, there = _alike(one, other.appearances)
    if len(here) < least:
        return none
    pairs = _same_turn_and_zoom(one.frames[here], other.frames[there])
    if len(pairs) < least:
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


def _alike(one: Keypoints, others: NDArray) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pairs that are each other's nearest and, measured in full, clearly nearer than the runner-up."""
    nearness = one.nearness(others)
    nearest = nearness.argmax(axis=1)
    here = np.flatnonzero(nearness[np.arange(len(nearest)), nearest] >= nearness.max(axis=0)[nearest])
    there, rest, own = nearest[here], nearness[here], one.appearances[here]
    rest[np.arange(len(here)), there] = -np.inf
    best, second = (1 - _dots(own, others[chosen]) for chosen in (there, rest.argmax(axis=1)))
    kept = best < RATIO**2 * second
    return here[kept], there[kept]


def _same_turn_and_zoom(one: NDArray, other: NDArray) -> NDArray[np.float32]:
    """The places of the largest group of pairs that agree on both, which spares RANSAC most outliers."""
    turns, zooms = other[:, 3] - one[:, 3], np.log2(other[:, 2] / one[:, 2])
    apart = turns - turns[:, None]
    agree = (abs(apart - np.rint(apart)) < TURN) & (abs(zooms - zooms[:, None]) < OCTAVES)
    # One spot can be a keypoint at several angles, and counts once.
    return np.unique(np.hstack([one[:, :2], other[:, :2]])[agree[agree.sum(axis=1).argmax()]], axis=0)
