"""The charts of the results pages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from judging.evaluation.comparison import Comparison
from judging.results.scope import Scope
from judging.results.scores import Scores
from judging.runs.models import Run
from retrieval.charts import PALETTE, Figure, plain

MOST_BARS = 120
MOST_IN_LEGEND = 16
MOST_LABELLED_CELLS = 400
LONGEST_TICK = 32
DASHES = ("solid", "dash", "dot", "dashdot")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "cross")
SHADES = [[0, "#eef3fc"], [0.5, "#7fa5e6"], [1, "#173f9e"]]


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


def marker(run: Run, size: int = 8) -> dict[str, Any]:
    return {"color": run.colour, "symbol": SYMBOLS[run.hue % len(SYMBOLS)], "size": size}


def error_bars(values: Scores, low: Scores, high: Scores) -> dict[str, Any]:
    return {"array": high - values, "arrayminus": values - low, "thickness": 1.2, "width": 4}


def figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    common = {"showlegend": len(traces) <= MOST_IN_LEGEND, "hoverlabel": {"namelength": -1}}
    return {"data": traces, "layout": common | layout}


def _titled(text: str) -> dict[str, Any]:
    return {"title": {"text": plain(text)}, "rangemode": "tozero"}


def _format(scope: Scope) -> str:
    return ",d" if scope.measure.family.summary == "sum" else ".3f"


def leaderboard(scope: Scope, comparison: Comparison) -> Figure:
    order, values, limits = comparison.order, comparison.values, scope.standing.limits
    low, high = (limits.low, limits.high) if limits else comparison.interval
    runs = [scope.board.runs[at] for at in order]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": values[order],
        "y": list(range(len(runs))),
        "error_x": error_bars(values[order], low[order], high[order]),
        "marker": {"color": [run.colour for run in runs]},
        "hovertext": [plain(run.name) for run in runs],
        "hovertemplate": f"%{{hovertext}}: %{{x:{_format(scope)}}}<extra></extra>",
    }
    axes = {"xaxis": _titled(scope.heading), "yaxis": downwards(runs)}
    return figure([trace], **axes, showlegend=False, bargap=0.35, height=max(150, 70 + 32 * len(runs)))


def _topic_links(scope: Scope) -> list[dict[str, str]]:
    return [{"url": scope.url("results-topic", topic.pk)} for topic in scope.board.topics]


def by_topic(scope: Scope) -> Figure:
    """Bars become dots when there are too many to see."""
    board, links = scope.board, _topic_links(scope)
    titles = [plain(topic.title) for topic in board.topics]
    traces = [
        (
            {"type": "bar", "marker": {"color": run.colour}}
            if scope.standing.per_topic.size <= MOST_BARS
            else {"type": "scatter", "mode": "markers", "marker": marker(run, 6)}
        )
        | {
            "name": plain(run.name),
            "y": row,
            "hovertext": titles,
            "customdata": links,
            "hovertemplate": f"%{{hovertext}}: %{{y:{_format(scope)}}}",
        }
        for run, row in zip(board.runs, scope.standing.per_topic, strict=True)
    ]
    if scope.standing.limits:
        _add_limits(scope, traces)
    title = scope.measure.family.title if scope.measure.family.summary == "sum" else scope.heading
    return figure(traces, xaxis=axis_of(board.topics), yaxis=_titled(title))


def _add_limits(scope: Scope, traces: list[dict[str, Any]]) -> None:
    ends = [
        (one.limits.low, one.limits.high) if one.limits else [one.values] * 2 for one in scope.standing.topics
    ]
    for trace, (low, high) in zip(traces, np.transpose(ends), strict=True):
        trace["text"] = [f"{start:.3f} to {end:.3f}" for start, end in zip(low, high, strict=True)]
        trace["hovertemplate"] += " (%{text})"
        # Hundreds of whiskers would hide the dots, so there the limits are in the hover text alone.
        if trace["type"] == "bar":
            trace |= {"error_y": error_bars(trace["y"], low, high) | {"width": 2}, "textposition": "none"}


def heat_map(scope: Scope, order: list[int]) -> Figure:
    runs, values = [scope.board.runs[at] for at in order], scope.standing.per_topic[order].T
    trace = {
        "type": "heatmap",
        "z": values,
        "customdata": [[link] * len(runs) for link in _topic_links(scope)],
        "colorscale": SHADES,
        "reversescale": not scope.measure.family.higher_is_better,
        "colorbar": {
            "title": {"text": plain(scope.heading), "side": "right"},
            "thickness": 12,
            "outlinewidth": 0,
        },
        "texttemplate": f"%{{z:{_format(scope)}}}" if values.size <= MOST_LABELLED_CELLS else "",
        "hovertemplate": f"%{{y}}, %{{x}}: %{{z:{_format(scope)}}}<extra></extra>",
        "hoverongaps": False,
        "xgap": 2,
        "ygap": 2,
    }
    height = max(200, 90 + (30 if len(values) <= 20 else 18) * len(values))
    axes = {"xaxis": axis_of(runs) | {"side": "top"}, "yaxis": downwards(scope.board.topics)}
    return figure([trace], **axes, showlegend=False, height=height)


def lines(scope: Scope, x: Sequence[float], values: Scores, x_title: str, y_title: str) -> Figure:
    """Values are (runs, points)."""
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": plain(run.name),
            "x": x,
            "y": row,
            "marker": marker(run, 7),
            "line": {"color": run.colour, "dash": DASHES[run.hue // len(PALETTE) % len(DASHES)]},
            "hovertemplate": "%{x}: %{y:.3f}",
        }
        for run, row in zip(scope.board.runs, values, strict=True)
    ]
    return figure(traces, xaxis=_titled(x_title), yaxis=_titled(y_title) | {"range": [0, 1.03]}, height=400)


def differences(
    scope: Scope, runs: Sequence[Run], gains: Scores, names: Sequence[str], urls: Sequence[str]
) -> Figure:
    """One bar for each query. `gains` are descending, and positive where the first run is better."""
    traces = [
        {
            "type": "bar",
            "name": f"{plain(run.name)} is better",
            "x": places + 1,
            "y": gains[places],
            "marker": {"color": run.colour},
            "hovertext": [plain(names[at]) for at in places.tolist()],
            "customdata": [{"url": urls[at]} for at in places.tolist()],
            "hovertemplate": f"%{{hovertext}}: %{{y:+{_format(scope)}}}<extra></extra>",
        }
        for run, places in zip(runs, [np.flatnonzero(gains > 0), np.flatnonzero(gains < 0)], strict=True)
    ]
    xaxis = {
        "title": {"text": "Queries, by difference"},
        "showticklabels": False,
        "range": [0.4, len(gains) + 0.6],
    }
    return figure(
        traces,
        xaxis=xaxis,
        yaxis=_titled(f"Gain in {scope.qualifier.lower()}{scope.query_label}"),
        barmode="overlay",
    )
