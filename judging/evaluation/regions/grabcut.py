"""From a box to a proposed outline."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from judging.evaluation.regions import masks
from judging.evaluation.regions.data import Box, Flags, Picture, Rle, corners

# GrabCut's time grows with the pixels it sees, so a larger window is scaled down to this edge.
WORKING_SIDE = 320
ROUNDS = 3
GRAIN = 1
# The middle of a box is taken as object at first, or a dull object shrinks to nothing.
CORE = 0.2


def propose(pixels: NDArray[np.uint8], box: Box) -> Rle | None:
    """GrabCut (Rother et al., 2004) on an RGB picture. None if nothing in the box stands out."""
    height, width = pixels.shape[:2]
    left, top, right, bottom = (round(edge) for edge in np.clip(corners(box), 0, [width, height] * 2))
    if min(right - left, bottom - top) < 3:
        return None
    margin = max(8, math.ceil(0.15 * max(right - left, bottom - top)))
    x, y = max(left - margin, 0), max(top - margin, 0)
    window = pixels[y : bottom + margin, x : right + margin]
    inside = np.s_[top - y : bottom - y, left - x : right - x]
    guess = np.full(window.shape[:2], cv2.GC_BGD, np.uint8)
    down, across = np.linspace(-1, 1, bottom - top), np.linspace(-1, 1, right - left)
    guess[inside] = np.where(np.hypot(down[:, None], across) < CORE, cv2.GC_FGD, cv2.GC_PR_FGD)

    shrink = min(1.0, WORKING_SIDE / max(guess.shape))
    size = np.maximum(3, np.multiply(guess.shape[::-1], shrink).round()).astype(int).tolist()
    labels = cv2.resize(guess, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if labels.all():
        # The box fills the picture, so its rim is the only sample of background there is.
        labels[[0, -1]] = labels[:, [0, -1]] = cv2.GC_BGD
    if not labels.any():
        return None
    chosen = _cut(cv2.resize(window, size, interpolation=cv2.INTER_AREA), labels)
    found = cv2.resize(chosen.astype(np.uint8) * 255, guess.shape[::-1])[inside] > 127
    return masks.encode(found, left, top, Picture("", "", width, height)) if found.any() else None


def _cut(pixels: NDArray[np.uint8], labels: NDArray[np.uint8]) -> Flags:
    # On a perfectly flat background, the faintest compression halo would count as part of the object.
    pixels = np.clip(pixels + np.random.default_rng(0).normal(0, GRAIN, pixels.shape), 0, 255).astype(
        np.uint8
    )
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.setRNGSeed(0)
    cv2.grabCut(pixels, labels, None, *models, ROUNDS, cv2.GC_INIT_WITH_MASK)
    core, grown = labels == cv2.GC_FGD, labels == cv2.GC_PR_FGD
    # A ring or a bent crack has no middle, so the middle is let go unless the object collapses.
    labels[core] = cv2.GC_PR_FGD
    cv2.grabCut(pixels, labels, None, *models, 1, cv2.GC_EVAL)
    freed = labels == cv2.GC_PR_FGD
    return freed if np.sum(freed & grown) > np.sum(grown) / 3 else core | grown
