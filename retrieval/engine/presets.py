"""Methods known by name. A method's score is the weighted sum of its descriptors' similarities."""

from collections.abc import Mapping
from typing import NamedTuple


class Preset(NamedTuple):
    weights: Mapping[str, float]
    summary: str


PRESETS: dict[str, Preset] = {
    "classic": Preset(
        {"color": 0.45, "texture": 0.4, "shape": 0.15}, "Colour, texture and shape, in tuned proportions."
    ),
    "equal": Preset(
        {"color": 1 / 3, "texture": 1 / 3, "shape": 1 / 3}, "Colour, texture and shape, weighted equally."
    ),
}
