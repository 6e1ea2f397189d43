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
from judging.scoring.topic_tables import Ids

MOST_BARS = 120
STEPS_OF_GAIN = 20
SHADES = [[0, "#eef3fc"], [0.5, "#7fa5e6"], [1, "#173f9e"]]


def marker(run: Run, size: int = 8) -> dict[str, Any]:
    return {"color": run.colour, "symbol": SYMBOLS[run.hue % len(SYMBOLS)], "size": size}


def error_bars(values: Scores, low: Scores, high: Scores) -> dict[str, Any]:
    return {"array": high - values, "arrayminus": values - low, "thickness": 1.2, "width": 4}


def titled(text: str) -> dict[str, Any]:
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
        "error_x": {} if scope.is_unchecked else error_bars(values[order], low[order], high[order]),
        "marker": {"color": [run.colour for run in runs]},
        "hovertext": [plain(run.name) for run in runs],
        "hovertemplate": f"%{{hovertext}}: %{{x:{_format(scope)}}}<extra></extra>",
    }
    axes = {"xaxis": titled(scope.heading), "yaxis": downwards(runs)}
    return figure([trace], **axes, showlegend=False, bargap=0.35, height=max(150, 70 + 32 * len(runs)))


def _topic_links(scope: Scope, places: Ids) -> list[dict[str, str]]:
    return [{"url": scope.url("results-topic", pk)} for pk in scope.run_set.topic_ids[places].tolist()]


def bars_or_dots(run: Run, count: int) -> dict[str, Any]:
    """Bars become dots when there are too many to see."""
    if count <= MOST_BARS:
        return {"type": "bar", "marker": {"color": run.colour}}
    return {"type": "scatter", "mode": "markers", "marker": marker(run, 6)}


def by_topic(scope: Scope, places: Ids) -> Figure:
    run_set, links, values = scope.run_set, _topic_links(scope, places), scope.scorecard.per_topic[:, places]
    titles = [plain(title) for title in run_set.titles(places)]
    traces = [
        bars_or_dots(run, MOST_BARS + 1 if scope.many else values.size)
        | {
            "name": plain(run.name),
            "y": row,
            "hovertext": titles,
            "customdata": links,
            "hovertemplate": f"%{{hovertext}}: %{{y:{_format(scope)}}}",
        }
        for run, row in zip(run_set.runs, values, strict=True)
    ]
    if scope.measure.family.summary != "sum" and scope.scorecard.limits:
        _add_limits(scope.scorecard.topic_limits[:, :, places], traces)
    title = scope.measure.family.title if scope.measure.family.summary == "sum" else scope.heading
    return figure(traces, xaxis=axis_of(run_set.titles(places)), yaxis=titled(title))


def spread(scope: Scope, order: list[int]) -> Figure:
    """A box for each run, from its values over the topics that have one."""
    values = scope.scorecard.per_topic[order]
    points = np.percentile(values[:, ~np.isnan(values).any(axis=0)], [5, 25, 50, 75, 95], axis=1)
    runs = [scope.run_set.runs[at] for at in order]
    traces = [
        {"type": "box", "orientation": "h", "name": plain(run.name), "y": [at], "line": {"color": run.colour}}
        | dict(zip(("lowerfence", "q1", "median", "q3", "upperfence"), points[:, at, None], strict=True))
        | {"hoverinfo": "x", "width": 0.6}
        for at, run in enumerate(runs)
    ]
    xaxis = titled(scope.query_heading if scope.one_query_each else scope.heading) | {"hoverformat": ".3f"}
    return figure(
        traces, xaxis=xaxis, yaxis=downwards(runs), showlegend=False, height=max(320, 24 * len(runs))
    )


def _add_limits(ends: Scores, traces: list[dict[str, Any]]) -> None:
    for trace, low, high in zip(traces, *ends, strict=True):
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
        "customdata": [[link] * len(runs) for link in _topic_links(scope, np.arange(len(values)))],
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
    axes = {"xaxis": axis_of(runs) | {"side": "top"}, "yaxis": downwards(scope.run_set.titles())}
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
    return figure(traces, xaxis=titled(x_title), yaxis=titled(y_title) | {"range": [0, 1.03]}, height=400)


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
        yaxis=titled(f"Gain in {scope.qualifier.lower()}{scope.query_label}"),
        barmode="overlay",
    )


def spread_of_differences(scope: Scope, runs: Sequence[Run], gains: Scores) -> Figure:
    """How many queries gain or lose how much. The level ones would dwarf the rest, and are left out."""
    edges = np.linspace(0, np.abs(gains).max(initial=0) or 1, STEPS_OF_GAIN + 1)
    traces = [
        {
            "type": "bar",
            "name": f"{plain(run.name)} is better",
            "x": sign * (edges[1:] + edges[:-1]) / 2,
            "y": np.histogram(sign * gains[sign * gains > 0], edges)[0],
            "width": 0.92 * edges[1],
            "marker": {"color": run.colour},
            "hovertemplate": "%{y:,} queries at about %{x:+.2f}<extra></extra>",
        }
        for run, sign in zip(runs, (1, -1), strict=True)
    ]
    xaxis = titled(f"Gain in {scope.qualifier.lower()}{scope.query_label}")
    return figure(traces, xaxis=xaxis, yaxis=titled("Queries"), barmode="overlay")
