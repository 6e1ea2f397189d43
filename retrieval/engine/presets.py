"""Methods known by name. A method's score is the weighted sum of its descriptors' similarities."""

from collections.abc import Mapping
from typing import NamedTuple


class Preset(NamedTuple):
    weights: Mapping[str, float]
    summary: str


PRESETS: dict[str, Preset] = {
    "classic": Preset(
        {"color": 0.5, "texture": 0.35, "shape": 0.15}, "Colour, texture and shape, in tuned proportions."
    ),
    "equal": Preset(
        {"color": 1 / 3, "texture": 1 / 3, "shape": 1 / 3}, "Colour, texture and shape, weighted equally."
    ),
    "color-texture": Preset({"color": 0.5, "texture": 0.5}, "A fixed blend: half colour, half texture."),
}
