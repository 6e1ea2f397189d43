import colorsys

import numpy as np
import pytest
from PIL import Image

from retrieval.engine.descriptors import tone
from retrieval.engine.descriptors.tone import Bounds

COLOURS = {"red": (0, 1, 1), "crimson": (346, 0.8, 0.6), "pale blue": (210, 0.3, 0.9), "grey": (0, 0, 0.5)}


def painted(hue, saturation, value):
    return Image.new(
        "RGB", (8, 8), tuple(round(255 * c) for c in colorsys.hsv_to_rgb(hue / 360, saturation, value))
    )


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        (Bounds(hue=(330, 20)), ["red", "crimson"]),
        (Bounds(hue=(0, 20)), ["red"]),
        (Bounds(hue=(340, 360)), ["red", "crimson"]),
        (Bounds(hue=(20, 330)), ["pale blue"]),
        (Bounds(saturation=(0, 31)), ["pale blue", "grey"]),
        (Bounds(saturation=(79, 100), brightness=(59, 61)), ["crimson"]),
        (Bounds(saturation=(0, 100), brightness=(0, 100)), list(COLOURS)),
    ],
)
def test_bounds_keep_the_pictures_within_them(bounds, expected):
    rows = tone.encode([tone.describe(painted(*colour)) for colour in COLOURS.values()], {})
    assert np.array(list(COLOURS))[tone.within(rows, bounds)].tolist() == expected


def test_the_main_hue_is_that_of_the_coloured_part_wherever_it_lies():
    picture = painted(0, 0, 0.7)
    picture.paste(painted(120, 1, 1), (0, 6))
    assert np.degrees(tone.describe(picture)[0]) == pytest.approx(120)
    assert tone.describe(picture.rotate(90)) == pytest.approx(tone.describe(picture))
