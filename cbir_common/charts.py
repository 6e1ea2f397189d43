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


MOST_IN_LEGEND = 16
MOST_LABELLED_CELLS = 400
LONGEST_TICK = 32
LETTERS_ACROSS = 120
DASHES = ("solid", "dash", "dot", "dashdot")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "cross")


def axis_of(names: Sequence[object]) -> dict[str, Any]:
    """Names at the positions 0, 1, ...: as categories, two that are shortened alike would merge."""
    texts = [
        text if len(text := str(name)) <= LONGEST_TICK else f"{text[: LONGEST_TICK - 1]}…" for name in names
    ]
    ticks = {"tickvals": list(range(len(names))), "ticktext": [plain(text) for text in texts]}
    return ticks | {
        "range": [-0.5, len(names) - 0.5],
        "zeroline": False,
        "showgrid": False,
        "fixedrange": True,
    }


def downwards(names: Sequence[object]) -> dict[str, Any]:
    return axis_of(names) | {"range": [len(names) - 0.5, -0.5]}


def figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    common: dict[str, Any] = {"showlegend": len(traces) <= MOST_IN_LEGEND, "hoverlabel": {"namelength": -1}}
    # Names that do not fit side by side are turned upright, and would take their room from the plot.
    lengths = [len(text) for text in layout.get("xaxis", {}).get("ticktext", [])]
    if sum(lengths) > LETTERS_ACROSS:
        common["height"] = 300 + 6 * max(lengths)
    return {"data": traces, "layout": common | layout}
