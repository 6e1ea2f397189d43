"""Scores on the queries of each tag."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbir_common import charts
from cbir_common.charts import Figure, plain
from judging.evaluation.comparison import Comparison
from judging.evaluation.pooling.estimates import Intervals
from judging.results import figures, sentences
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope
from judging.results.summaries import Header, Row

TAGS_A_PAGE = 15


def _span(limits: Intervals | None, at: int) -> str:
    return f"95%: {limits.low[at]:.3f} to {limits.high[at]:.3f}" if limits else ""


@dataclass(frozen=True)
class ByTag:
    scope: Scope
    tags: list[str]

    @cached_property
    def comparisons(self) -> list[Comparison | None]:
        return [self.scope.scorecard.among(self.scope.study_state.tags[tag]) for tag in self.tags]

    @cached_property
    def values(self) -> np.ndarray:
        """(tags, runs)"""
        unknown = np.full(len(self.scope.run_set.runs), np.nan)
        return np.reshape([one.values if one else unknown for one in self.comparisons], (-1, len(unknown)))

    def listing(self) -> Listing:
        scope, runs, rows = self.scope, self.scope.run_set.runs, list[Row]()
        for tag, one, values in zip(self.tags, self.comparisons, self.values.tolist(), strict=True):
            url = scope.url("results-compare" if len(runs) > 1 else "results", tag=tag)
            limits = scope.scorecard.limits_among(scope.study_state.tags[tag])
            bold = one.leaders if one and len(one.leaders) < len(runs) else []
            rows.append(
                [
                    Shown(tag, url and f"{url}#filter"),
                    int(one.sizes.sum()) if one else 0,
                    named(runs[one.winner]) if one and one.winner is not None else "",
                    sentences.lead_in_short(scope, one) if one else "",
                    *(
                        Shown(scope.shown(value), strong=at in bold, note=_span(limits, at))
                        for at, value in enumerate(values)
                    ),
                ]
            )
        header: Header = ["Tag", "Scored queries", "Best", "How sure", *map(named, runs)]
        note = (
            "A query counts under each of its tags. "
            "“How sure” is whether the best run would stay ahead on others with that tag."
        )
        return Listing("tags", f"{scope.heading} by tag", header, rows, note)

    def figure(self) -> Figure:
        traces = [
            figures.bars_or_dots(run, self.values.size)
            | {"name": plain(run.name), "y": row, "hovertemplate": "%{y:.3f}"}
            for run, row in zip(self.scope.run_set.runs, self.values.T, strict=True)
        ]
        return charts.figure(
            traces, xaxis=charts.axis_of(self.tags), yaxis=figures.titled(self.scope.heading)
        )
