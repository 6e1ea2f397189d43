"""The lab's charts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbir_common.charts import Figure, colour
from retrieval.engine.metric.formulas import Floats
from retrieval.engine.metric.modifiers import Modifier
from retrieval.indexes.distances.models import Fit

BEFORE, AFTER = colour(9), colour(0)
BINS = np.linspace(0, 1, 51)


def _axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **more}


def curve(modifier: Modifier) -> Figure:
    x = np.linspace(0, 1, 121) ** 2
    return {
        "data": [
            {
                "x": [0, 1],
                "y": [0, 1],
                "name": "Unmodified",
                "mode": "lines",
                "line": {"color": BEFORE, "dash": "dot"},
            },
            {"x": x, "y": modifier(x), "name": "Modified", "mode": "lines", "line": {"color": AFTER}},
        ],
        "layout": {"xaxis": _axis("Distance, scaled to the sample"), "yaxis": _axis("Modified distance")},
    }


def histograms(distances: Floats, modifier: Modifier) -> Figure:
    def steps(name: str, values: Floats, **line: str) -> dict[str, Any]:
        shares = np.histogram(values, BINS)[0] / len(values)
        centres = (BINS[1:] + BINS[:-1]) / 2
        return {"x": centres, "y": shares, "name": name, "mode": "lines", "line": {"shape": "hvh", **line}}

    after = steps("After", modifier(distances), color=AFTER) | {"fill": "tozeroy"}
    return {
        "data": [steps("Before", distances, color=BEFORE, dash="dot"), after],
        "layout": {
            "xaxis": _axis("Distance"),
            "yaxis": _axis("Share of pairs", tickformat=".0%", hoverformat=".2~p"),
        },
    }


def across_tolerances(fits: Sequence[Fit], series: dict[str, list[float]], title: str, **axis: Any) -> Figure:
    labels = [fit.label for fit in fits]
    lines = [
        {
            "x": labels,
            "y": values,
            "name": name,
            "mode": "lines+markers",
            "line": {"color": BEFORE, "dash": "dot"} if name == "Full search" else {"color": colour(place)},
            "marker": {"symbol": ("circle", "diamond")[place % 2], "size": 8},
        }
        for place, (name, values) in enumerate(series.items())
    ]
    yaxis = _axis(title, rangemode="tozero", **axis)
    return {"data": lines, "layout": {"xaxis": _axis("Tolerance", type="category"), "yaxis": yaxis}}


def cost(fits: Sequence[Fit]) -> Figure:
    names = {"Comparisons made": "distance_share", "Nearest found": "recall"}
    series = {name: [fit.trial[key] for fit in fits] for name, key in names.items()}
    return across_tolerances(fits, series, "Share of a full search’s", tickformat=".0%", hoverformat=".2~p")


def time(fits: Sequence[Fit]) -> Figure:
    series = {
        "Short cut": [fit.milliseconds for fit in fits],
        "Full search": [fit.scan_milliseconds for fit in fits],
    }
    return across_tolerances(fits, series, "Milliseconds per query")
