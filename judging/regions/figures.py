"""The charts of a region study."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbir_common.charts import Figure, colour, plain
from judging.evaluation.regions.scores import RECALL_LEVELS
from judging.evaluation.regions.suppression import Effect
from judging.regions.results import Result

CLASSES_CHARTED = 6
DASHES = ("solid", "dash", "dot", "dashdot")


def _line(name: str, x: Any, y: Any, shade: str, position: int, mode: str = "lines") -> dict[str, Any]:
    style = {"color": shade, "dash": DASHES[position % len(DASHES)]}
    return {"type": "scatter", "mode": mode, "name": plain(name), "x": x, "y": y, "line": style}


def _figure(lines: list[dict[str, Any]], across: str, up: str, **y_axis: Any) -> Figure:
    axes = {"xaxis": {"title": {"text": across}}, "yaxis": {"title": {"text": up}} | y_axis}
    return {"data": lines, "layout": axes | {"showlegend": True, "hovermode": "x unified"}}


def _shares(lines: list[dict[str, Any]], across: str, up: str) -> Figure:
    return _figure(lines, across, up, range=[0, 1.03], hoverformat=".3f")


def ap_by_threshold(results: Sequence[Result]) -> Figure:
    lines = []
    for position, result in enumerate(results):
        ap = result.scores.by_threshold
        lines.append(
            _line(result.run.name, list(ap), list(ap.values()), result.run.colour, position, "lines+markers")
        )
    return _shares(lines, "IoU threshold", "AP")


def precision_recall(results: Sequence[Result]) -> Figure:
    lines = [
        _line(
            result.run.name, RECALL_LEVELS, np.nanmean(result.scores.curves, 0), result.run.colour, position
        )
        for position, result in enumerate(results)
        if result.tally.objects
    ]
    return _shares(lines, "Recall", "Precision")


def precision_recall_by_class(result: Result) -> Figure:
    """Beyond the commonest classes, a curve is drawn when its name is clicked."""
    lines = [
        _line(row["name"], RECALL_LEVELS, row["curve"], colour(position), position)
        | {"visible": position < CLASSES_CHARTED or "legendonly"}
        for position, row in enumerate(result.classes[:200])
        if row["tally"].objects
    ]
    figure = _shares(lines, "Recall", "Precision")
    figure["layout"]["legend"] = {"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"}
    return figure


def suppression(effects: Sequence[Effect]) -> Figure:
    thresholds, _, duplicates, missed = zip(*effects, strict=True)
    lines = [
        _line("Duplicates left", thresholds, duplicates, colour(4), 0, "lines+markers"),
        _line("Neighbours missed", thresholds, missed, colour(1), 1, "lines+markers"),
    ]
    return _figure(lines, "Drop above an overlap of", "Count", rangemode="tozero")
