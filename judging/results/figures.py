"""The charts of the results page."""

from django.urls import reverse

from judging.results.scores import Board, Scores
from retrieval.charts import Figure, plain

MOST_BARS = 120


def by_topic(board: Board, values: Scores, axis: str, number_format: str = ".3f") -> Figure:
    """Values are (runs, topics). Bars become dots when there are too many to see."""
    as_bars = values.size <= MOST_BARS
    links = [{"url": reverse("results-topic", args=[topic.study_id, topic.pk])} for topic in board.topics]
    titles = [plain(topic.title) for topic in board.topics]
    shape = {"type": "bar"} if as_bars else {"type": "scatter", "mode": "markers"}
    traces = [
        shape
        | {
            "name": plain(run.name),
            "x": titles,
            "y": row,
            "marker": {"color": run.colour},
            "customdata": links,
            "hovertemplate": f"%{{x}}: %{{y:{number_format}}}",
        }
        for run, row in zip(board.runs, values, strict=True)
    ]
    layout = {
        "xaxis": {"type": "category"},
        "yaxis": {"title": {"text": axis}, "rangemode": "tozero"},
        "showlegend": len(board.runs) <= 16,
        "hoverlabel": {"namelength": -1},
    }
    return {"data": traces, "layout": layout}
