"""The charts of the results pages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbir_common.charts import (
    DASHES,
    MOST_LABELLED_CELLS,
    PALETTE,
    SYMBOLS,
    Figure,
    axis_of,
    downwards,
    figure,
    plain,
)
from judging.evaluation.comparison import Comparison
from judging.results.scope import Scope
from judging.runs.models import Run
from judging.scoring.run_sets import Scores

MOST_BARS = 120
SHADES = [[0, "#eef3fc"], [0.5, "#7fa5e6"], [1, "#173f9e"]]


def marker(run: Run, size: int = 8) -> dict[str, Any]:
    return {"color": run.colour, "symbol": SYMBOLS[run.hue % len(SYMBOLS)], "size": size}


def error_bars(values: Scores, low: Scores, high: Scores) -> dict[str, Any]:
    return {"array": high - values, "arrayminus": values - low, "thickness": 1.2, "width": 4}


def _titled(text: str) -> dict[str, Any]:
    return {"title": {"text": plain(text)}, "rangemode": "tozero"}


def _format(scope: Scope) -> str:
    return ",d" if scope.measure.family.summary == "sum" else ".3f"


def leaderboard(scope: Scope, comparison: Comparison) -> Figure:
    order, values, limits = comparison.order, comparison.values, scope.scorecard.limits
    low, high = (limits.low, limits.high) if limits else comparison.interval
    runs = [scope.run_set.runs[at] for at in order]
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
    return [{"url": scope.url("results-topic", topic.pk)} for topic in scope.run_set.topics]


def by_topic(scope: Scope) -> Figure:
    """Bars become dots when there are too many to see."""
    run_set, links = scope.run_set, _topic_links(scope)
    titles = [plain(topic.title) for topic in run_set.topics]
    traces = [
        (
            {"type": "bar", "marker": {"color": run.colour}}
            if scope.scorecard.per_topic.size <= MOST_BARS
            else {"type": "scatter", "mode": "markers", "marker": marker(run, 6)}
        )
        | {
            "name": plain(run.name),
            "y": row,
            "hovertext": titles,
            "customdata": links,
            "hovertemplate": f"%{{hovertext}}: %{{y:{_format(scope)}}}",
        }
        for run, row in zip(run_set.runs, scope.scorecard.per_topic, strict=True)
    ]
    if scope.scorecard.limits:
        _add_limits(scope, traces)
    title = scope.measure.family.title if scope.measure.family.summary == "sum" else scope.heading
    return figure(traces, xaxis=axis_of(run_set.topics), yaxis=_titled(title))


def _add_limits(scope: Scope, traces: list[dict[str, Any]]) -> None:
    ends = [
        (one.limits.low, one.limits.high) if one.limits else [one.values] * 2
        for one in scope.scorecard.topics
    ]
    for trace, (low, high) in zip(traces, np.transpose(ends), strict=True):
        trace["text"] = [f"{start:.3f} to {end:.3f}" for start, end in zip(low, high, strict=True)]
        trace["hovertemplate"] += " (%{text})"
        # Hundreds of whiskers would hide the dots, so there the limits are in the hover text alone.
        if trace["type"] == "bar":
            trace |= {"error_y": error_bars(trace["y"], low, high) | {"width": 2}, "textposition": "none"}


def heat_map(scope: Scope, order: list[int]) -> Figure:
    runs, values = [scope.run_set.runs[at] for at in order], scope.scorecard.per_topic[order].T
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
    axes = {"xaxis": axis_of(runs) | {"side": "top"}, "yaxis": downwards(scope.run_set.topics)}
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
        for run, row in zip(scope.run_set.runs, values, strict=True)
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
