"""A picture's main hue, mean saturation and mean brightness. Bounds on the three read this index."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.base import Descriptor, Features, Fitted
from retrieval.engine.descriptors.pixels import extractor

HUES = np.radians(np.arange(180) * 2)
NEARBY_HUES = np.exp(16 * (np.cos(HUES - HUES[:, None]) - 1))
"""Smooths a hue histogram by about 15°, round the circle."""
GREY = 0.02
"""Below this mean chroma a picture has no hue."""
SLACK = 0.001

Range = tuple[float, float]


class Bounds(NamedTuple):
    """Hue in degrees, running through 0 when it starts above its end; the others in percent."""

    hue: Range | None = None
    saturation: Range | None = None
    brightness: Range | None = None


def describe(picture: Image.Image) -> Features:
    hue, saturation, value = cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2HSV).reshape(-1, 3).T
    chroma = saturation / 255 * value / 255
    main = HUES[(NEARBY_HUES @ np.bincount(hue % 180, chroma, 180)).argmax()]
    return np.array([main, chroma.mean(), saturation.mean() / 255, value.mean() / 255], np.float32)


def encode(features: Sequence[Features], fitted: Fitted) -> NDArray[np.float32]:
    """Each quantity becomes an angle, so that rows have one length and the quantities can be read back."""
    hue, *shares = np.asarray(features, np.float64).T
    chroma, saturation, brightness = np.array(shares) * np.pi / 2
    columns = [np.sin(chroma) * np.cos(hue), np.sin(chroma) * np.sin(hue), np.cos(chroma)]
    columns += [np.sin(saturation), np.cos(saturation), np.sin(brightness), np.cos(brightness)]
    return (np.column_stack(columns) / np.sqrt(3)).astype(np.float32)


def within(rows: NDArray, bounds: Bounds) -> NDArray[np.bool_]:
    inside = np.ones(len(rows), bool)
    if bounds.hue:
        start, end = bounds.hue
        chroma = np.arctan2(np.hypot(rows[:, 0], rows[:, 1]), rows[:, 2]) * 2 / np.pi
        past_start = (np.degrees(np.arctan2(rows[:, 1], rows[:, 0])) - start + SLACK) % 360
        inside &= (chroma >= GREY) & (past_start <= end - start + 360 * (start > end) + 2 * SLACK)
    for column, limits in ((3, bounds.saturation), (5, bounds.brightness)):
        if limits:
            percent = np.arctan2(rows[:, column], rows[:, column + 1]) * 200 / np.pi
            inside &= (limits[0] - SLACK <= percent) & (percent <= limits[1] + SLACK)
    return inside


DESCRIPTOR = Descriptor(
    "tone",
    "The picture's main hue, and how vivid and how bright it is.",
    1,
    extractor("tone", 1, describe),
    fit=lambda features: {},
    encode=encode,
)
