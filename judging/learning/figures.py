"""The charts of “What matters” and of feedback experiments."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cbir_common.charts import Figure, colour, plain
from cbir_common.template_tags import percent
from judging.learning.analysis import WELL_JUDGED
from judging.learning.models import Experiment
from retrieval.engine.feedback.strategies import STRATEGIES

Findings = Mapping[str, Any]
RIVALS = {"over_single": "over shared weights", "over_equal": "over equal weights"}


def triangle(findings: Findings, topic: Findings) -> Figure:
    names, mixes = findings["descriptors"], np.array(findings["mixes"])
    unjudged = np.array(topic["judged"]) < WELL_JUDGED

    def points(weights: np.ndarray, name: str, marker: dict[str, Any], **more: Any) -> dict[str, Any]:
        corners = dict(zip("abc", np.atleast_2d(weights).T, strict=True))
        common = {"type": "scatterternary", "mode": "markers", "cliponaxis": False, "hoverinfo": "skip"}
        return common | corners | {"name": name, "marker": marker} | more

    hover = [
        ", ".join(f"{name} {weight:.0%}" for name, weight in zip(names, mix, strict=True))
        + f"<br>MAP {precision:.3f}, {percent(judged)} judged"
        for mix, precision, judged in zip(mixes, topic["map"], topic["judged"], strict=True)
    ]
    cells = {
        "symbol": "hexagon",
        "size": 31,
        "color": topic["map"],
        "colorscale": "Viridis",
        "colorbar": {"title": {"text": "MAP"}, "thickness": 10, "len": 0.75, "outlinewidth": 0},
    }
    edged = {"color": "#fff", "line": {"color": "#000", "width": 1.2}}
    data = [
        points(mixes, "MAP", cells, text=hover, hoverinfo="text", showlegend=False),
        points(mixes[unjudged], "largely unjudged", {"symbol": "x", "size": 10} | edged),
        points(np.array(topic["weights"]), "learned", {"symbol": "star", "size": 17} | edged),
    ]
    if "single" in findings:
        data.insert(2, points(np.array(findings["single"]), "shared", {"size": 10} | edged))
    # Unseen ticks push each corner's name clear of its cell.
    bare = {"showticklabels": False, "showgrid": False, "showline": False}
    spaced = bare | {"ticks": "outside", "ticklen": 16, "tickcolor": "rgba(0,0,0,0)"}
    axes = {f"{at}axis": spaced | {"title": {"text": name}} for at, name in zip("abc", names, strict=True)}
    legend = {"y": -0.24, "yanchor": "top", "x": 0.5, "xanchor": "center"}
    margin = {"l": 36, "r": 20, "t": 56, "b": 92}
    return {"data": data, "layout": {"ternary": axes, "height": 385, "legend": legend, "margin": margin}}


def gains(findings: Findings, topics: Iterable[Findings]) -> Figure:
    rows = [(plain(topic["title"]), topic["outcome"]) for topic in topics if "outcome" in topic]
    if findings["compared"] > 1 or not rows:
        rows.insert(0, ("<b>All topics</b>", findings["overall"]))
    data = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": [outcome[rival]["mean"] for _, outcome in rows],
            "y": np.arange(len(rows)) + 0.3 * place - 0.15,
            "error_x": {
                "array": [outcome[rival]["high"] - outcome[rival]["mean"] for _, outcome in rows],
                "width": 0,
            },
            "marker": {"color": colour(place), "symbol": ("circle", "diamond-open")[place], "size": 9},
            "hovertemplate": "%{x:+.3f}",
        }
        for place, (rival, name) in enumerate(RIVALS.items())
        if findings["compared"] > 1 or rival == "over_equal"
    ]
    titles = {"tickvals": list(range(len(rows))), "ticktext": [title for title, _ in rows], "zeroline": False}
    layout = {
        "height": 110 + 38 * len(rows),
        "showlegend": True,
        "xaxis": {"title": {"text": "Gain in MAP"}, "zerolinewidth": 3, "rangemode": "tozero"},
        "yaxis": titles | {"range": [len(rows) - 0.5, -0.5], "showgrid": False},
    }
    return {"data": data, "layout": layout}


def by_round(
    experiment: Experiment, values: Any, title: str, beside: Any = None, margins: Any = None
) -> Figure:
    """A line per strategy. `beside` adds a dotted line for each, and `margins` error bars."""
    data = []
    for at, name in enumerate(experiment.strategies):
        place = list(STRATEGIES).index(name)
        line = {"type": "scatter", "name": STRATEGIES[name].title, "legendgroup": name}
        bars = {"error_y": {"array": margins[at], "thickness": 1, "width": 0}} if margins else {}
        rounds = np.arange(experiment.rounds + 1) + (0.03 * at if margins else 0)
        marker = {"color": colour(place), "symbol": place, "size": 8}
        data.append(line | bars | {"x": rounds, "y": values[at], "mode": "lines+markers", "marker": marker})
        if beside:
            dotted = {"color": colour(place), "dash": "dot", "width": 1.2}
            data.append(
                line | {"x": rounds, "y": beside[at], "mode": "lines", "line": dotted, "showlegend": False}
            )
    axes = {"xaxis": {"title": {"text": "Round"}, "dtick": 1}, "yaxis": {"title": {"text": title}}}
    return {"data": data, "layout": axes | {"height": 360, "showlegend": True}}
