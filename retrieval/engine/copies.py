"""Whether two pictures are one photograph: resized, saved again, made lighter or trimmed at its edges."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 128
GRID = 64
KEPT = (0.78, 0.82, 0.86, 0.9, 0.93, 0.96, 1.0)
"""Shares of an edge that may be left after trimming."""
ALIKE = 0.9


def are_copies(first: Image.Image, second: Image.Image) -> bool:
    return likeness(first, second) >= ALIKE


def likeness(first: Image.Image, second: Image.Image) -> float:
    """The best correlation of one picture's detail with a part of the other's."""
    return max(_found_in(first, second), _found_in(second, first))


def _found_in(whole: Image.Image, part: Image.Image) -> float:
    field = _detail(whole, GRID, GRID)
    wider = np.clip(part.width / part.height * whole.height / whole.width, 0.5, 2)
    sizes = [(1, 1), *((kept * min(wider, 1), kept * min(1 / wider, 1)) for kept in KEPT)]
    # The rim is left off, because blurring made up what lies beyond it.
    patterns = (_detail(part, round(GRID * across), round(GRID * down))[3:-3, 3:-3] for across, down in sizes)
    textured = (pattern for pattern in patterns if pattern.std() > 0.2)
    return float(
        max((cv2.matchTemplate(field, one, cv2.TM_CCOEFF_NORMED).max() for one in textured), default=0)
    )


def _detail(picture: Image.Image, width: int, height: int) -> NDArray[np.float32]:
    """Without broad light and shade, which unrelated landscapes have in common."""
    grey = np.asarray(picture.convert("L").resize((width, height), Image.Resampling.HAMMING), np.float32)
    return cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 2.5)
