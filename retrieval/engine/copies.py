"""Whether two pictures are one photograph: resized, saved again, made lighter or trimmed at its edges.

A rough search finds where one lies in the other. Two shots of one scene can pass that, so the two are then
laid exactly over each other, and must agree in colour and in fine detail in every part.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 192
GRID = 64
RIM = 3
"""Left off, because blurring made up what lies beyond it."""
KEPT = (0.78, 0.82, 0.86, 0.9, 0.93, 0.96, 1.0)
"""Shares of an edge that may be left after trimming."""
ROUGHLY_ALIKE = 0.88
FINE_GRID = 128
BLOCKS = 4
MOST_UNLIKE = 0.035
COLOUR_NOISE = 5
COLOUR_CHANGE = 0.4
"""By this share, making a picture lighter may strengthen or weaken a colour."""

Grey = NDArray[np.float32]


class Place(NamedTuple):
    """Where `part` lies in `whole`, in shares of the latter's edges."""

    correlation: float
    whole: Image.Image
    part: Image.Image
    left: float
    top: float
    width: float
    height: float


def are_copies(first: Image.Image, second: Image.Image) -> bool:
    places = _places(first, second) + _places(second, first)
    best = max(places, key=lambda place: place.correlation, default=None)
    if best is None or best.correlation < ROUGHLY_ALIKE:
        return False
    return _same_colours(best) and _unlikeness(best) <= MOST_UNLIKE


def _places(whole: Image.Image, part: Image.Image) -> list[Place]:
    field = _detail(whole, GRID, GRID)
    wider = np.clip(part.width / part.height * whole.height / whole.width, 0.5, 2)
    places = []
    for across, down in [(1, 1), *((kept * min(wider, 1), kept * min(1 / wider, 1)) for kept in KEPT)]:
        width, height = round(GRID * across), round(GRID * down)
        pattern = _detail(part, width, height)[RIM:-RIM, RIM:-RIM]
        if pattern.std() > 0.2:
            _, best, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(field, pattern, cv2.TM_CCOEFF_NORMED))
            places.append(Place(best, whole, part, *(np.array([x - RIM, y - RIM, width, height]) / GRID)))
    return places


def _same_colours(place: Place) -> bool:
    """A catalogue shows one product in several colours, which look alike in grey."""
    edges = np.clip([place.left, place.top, place.left + place.width, place.top + place.height], 0, 1)
    covered = place.whole.crop(tuple((edges * (place.whole.size * 2)).round()))
    first, second = (
        np.asarray(one.resize((8, 8), Image.Resampling.BOX).convert("YCbCr"), float)[..., 1:] - 128
        for one in (covered, place.part)
    )
    strength = np.maximum(np.linalg.norm(first, axis=2), np.linalg.norm(second, axis=2))
    return bool(np.all(np.linalg.norm(first - second, axis=2) <= COLOUR_NOISE + COLOUR_CHANGE * strength))


def _unlikeness(place: Place) -> float:
    """The share of the detail that differs, in the block where that is greatest."""
    grid = min(FINE_GRID, *place.whole.size, *place.part.size)
    field = _detail(place.whole, grid, grid)
    width, height = round(grid * place.width), round(grid * place.height)
    pattern = _detail(place.part, width, height)[RIM:-RIM, RIM:-RIM]
    warp = np.array([[1, 0, grid * place.left + RIM], [0, 1, grid * place.top + RIM]], np.float32)
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4
    try:
        _, warp = cv2.findTransformECC(pattern, field, warp, cv2.MOTION_AFFINE, until, None, 1)
    except cv2.error:  # it found no way to align them
        return 1
    # Resizing and trimming stretch and shift a picture, but only a moved camera turns it.
    height, width = pattern.shape
    warp[:, 2] += warp[0, 1] * height / 2, warp[1, 0] * width / 2
    warp[0, 1] = warp[1, 0] = 0
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(field, warp, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    laid, pattern = laid / laid.std(), pattern / pattern.std()
    differing, held = (
        cv2.resize(energy, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA)
        for energy in ((laid - pattern) ** 2, laid**2 + pattern**2)
    )
    # In a block of bare sky, all the detail there is comes from compression.
    return float((differing / (held + 1)).max())


def _detail(picture: Image.Image, width: int, height: int) -> Grey:
    """Without broad light and shade, which unrelated landscapes have in common."""
    grey = np.asarray(picture.convert("L").resize((width, height), Image.Resampling.HAMMING), np.float32)
    return cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 2.5)
