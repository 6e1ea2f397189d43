"""Plotly figures, written as plain dictionaries because its Python classes are slow to build."""

import html
import json
import math
from collections.abc import Sequence
from typing import Any

Figure = dict[str, Any]

# Told apart with the common kinds of colour blindness, and visible on both light and dark.
PALETTE = (
    "#3b78dd", "#e08a1e", "#1f9e74", "#cc5fa0", "#7d63d1", "#d1523b",
    "#3fb1d1", "#9a9a27", "#8f6a4e", "#7d8793", "#e3739b", "#5fae45",
)  # fmt: skip
FIRST_HUES = ("color", "texture", "shape", "classic")
"""These have the same colour everywhere."""


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def descriptor_colours(names: Sequence[str]) -> dict[str, str]:
    places = list(dict.fromkeys([*FIRST_HUES, *names]))
    return {name: colour(places.index(name)) for name in names}


def plain(text: str) -> str:
    """Plotly reads tags in labels and %{...} in hover texts, so every text from a user goes through here."""
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def to_json(figure: Figure) -> str:
    return json.dumps(_finite(figure), separators=(",", ":"))


def _finite(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value
