"""The charts of the reusability and replay pages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbir_common.charts import DASHES, SYMBOLS, Figure, colour, downwards, figure, plain
from judging.evaluation.pooling.curves import GOOD_TAU, share_needed
from judging.evaluation.pooling.strategies import STRATEGIES
from judging.pooling.reuse import Reuse

QUOTED_SHARE = 0.15


def falls(rows: Sequence[Reuse]) -> Figure:
    colours = [row.run.colour for row in rows]
    dots = {"type": "scatter", "mode": "markers", "y": list(range(len(rows)))}
    dots |= {"hovertext": [plain(row.run.name) for row in rows], "hovertemplate": "%{hovertext}: %{x:.3f}"}
    traces = [
        dots | {"name": name, "x": values, "marker": {"color": colours, "size": 11, "symbol": symbol}}
        for name, values, symbol in (
            ("As it is", [row.score for row in rows], "circle"),
            ("Had it come late", [row.left_out for row in rows], "diamond-open"),
        )
    ]
    axes = {
        "xaxis": {"title": {"text": "MAP"}},
        "yaxis": downwards([row.run for row in rows]) | {"showgrid": True},
    }
    return figure(traces, **axes, height=max(180, 100 + 30 * len(rows)))


def of_replay(result: dict[str, Any]) -> dict[str, Any]:
    """The context of pooling/replay.html."""
    shares, measure = result["shares"], result.get("measure", "MAP")
    curves = {STRATEGIES[name].title: curve for name, curve in result["curves"].items() if name in STRATEGIES}

    def chart(field: str, axis: str, rule: float) -> Figure:
        traces = [
            {
                "type": "scatter",
                "name": title,
                "x": shares,
                "y": curve[field],
                "marker": {"symbol": SYMBOLS[at % len(SYMBOLS)], "size": 7},
                "line": {"color": colour(at), "dash": DASHES[at % len(DASHES)]},
                "hovertemplate": "%{x:.2~p} judged: %{y:.3f}",
            }
            for at, (title, curve) in enumerate(curves.items())
        ]
        line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": rule, "y1": rule, "layer": "below"}
        xaxis = {"title": {"text": "Share of the pool judged"}, "tickformat": ".0%", "range": [0, 1.02]}
        shapes = [line | {"line": {"color": "#888", "width": 1}}]
        return figure(traces, xaxis=xaxis, yaxis={"title": {"text": axis}}, shapes=shapes, height=380)

    rows = [
        {
            "title": title,
            "needed": share_needed(shares, curve["topic_tau"]),
            "needed_overall": share_needed(shares, curve["tau"]),
        }
        | {field: np.interp(QUOTED_SHARE, shares, curve[field]) for field in ("bias", "width", "coverage")}
        for title, curve in curves.items()
    ]
    rows.sort(key=lambda row: row["needed"] or 1)
    return {
        "rows": rows,
        "quoted": QUOTED_SHARE,
        "topic_chart": chart("topic_tau", "Tau", GOOD_TAU),
        "tau_chart": chart("tau", "Tau", GOOD_TAU),
        "bias_chart": chart("bias", f"Shown minus final {measure}", 0),
    }
