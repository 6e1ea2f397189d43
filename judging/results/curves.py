"""Precision against recall, and both against rank."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cbir_common.charts import Figure
from judging.evaluation.measures import measure
from judging.evaluation.measures.precision import RECALL_LEVELS
from judging.results import figures
from judging.results.listings import Listing, named
from judging.results.scope import Scope
from judging.scoring.run_sets import Scores

CUTOFFS = (1, 2, 3, 5, 10, 15, 20, 30, 50, 100, 200, 500)


@dataclass(frozen=True)
class Curve:
    scope: Scope
    key: str
    title: str
    measure: str
    points: list[float]
    axes: tuple[str, str]
    note: str = ""

    @cached_property
    def values(self) -> Scores:
        at_points = (
            replace(self.scope.scorecard, measure=measure(f"{self.measure}@{x}")) for x in self.points
        )
        return np.array([scorecard.on_labels for scorecard in at_points]).T

    def figure(self) -> Figure:
        return figures.lines(self.scope, self.points, self.values, *self.axes)

    def listing(self) -> Listing:
        rows = [
            [named(run), *row] for run, row in zip(self.scope.run_set.runs, self.values.tolist(), strict=True)
        ]
        return Listing(self.key, self.title, ["Run", *(f"{x:g}" for x in self.points)], rows)


def curves(scope: Scope) -> list[Curve]:
    """On the labels so far, so there are none without labels."""
    if not scope.run_set.counts.started.any():
        return []
    depth = scope.study_state.depth
    ranks: list[float] = [*(rank for rank in CUTOFFS if rank < depth), depth]
    note = f"Runs are cut at {depth}, so precision counts as 0 beyond the recall that they reach by then."
    so_far = ", provisional" if scope.qualifier else ""
    by_recall = "Recall", f"Interpolated precision{so_far}"
    return [
        Curve(
            scope,
            "interpolated",
            "Precision at each recall",
            "iprec_at_recall",
            list(RECALL_LEVELS),
            by_recall,
            note,
        ),
        Curve(scope, "precision", "Precision at each rank", "P", ranks, ("Rank", f"Precision{so_far}")),
        Curve(scope, "recall", "Recall at each rank", "R", ranks, ("Rank", f"Recall{so_far}")),
    ]
