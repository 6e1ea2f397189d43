"""What the operations that give a study's figures share."""

from typing import Annotated

import numpy as np
from django.shortcuts import get_object_or_404
from ninja import Field, Schema

from cbir_common.web import Request
from cbir_site.api.schemas import Id, Line
from judging.evaluation import measures
from judging.evaluation.comparison import Comparison
from judging.results.scope import Scope
from judging.scoring import snapshots
from judging.scoring.scorecards import leading_measure
from judging.studies import access

MOST_AT_ONCE, FEWEST_UNASKED, VALUES_UNASKED = 2000, 100, 8000
UNCHECKED = "True while the scores rest on a model's guesses that people's labels cannot correct yet."


class Asked(Schema):
    measure: Line | None = Field(None, description="By default the study's own.")
    snapshot: Id | None = None


class AskedPart(Asked):
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=0, le=MOST_AT_ONCE)] | None = Field(
        None, description="By default as many as fit in about 250 KB, and at least 100."
    )

    def part(self, sizes: np.ndarray) -> slice:
        """The rows to list, given how many values each has."""
        start, limit = min(self.offset, len(sizes)), self.limit
        if limit is None:
            fitting = np.count_nonzero(sizes[start:][:MOST_AT_ONCE].cumsum() <= VALUES_UNASKED)
            limit = max(int(fitting), FEWEST_UNASKED)
        return slice(start, min(start + limit, len(sizes)))


def scope_for(request: Request, study_id: int, asked: Asked) -> Scope:
    study = access.study_for(request.user, study_id)
    snapshot = get_object_or_404(snapshots.snapshots_of(study), pk=asked.snapshot) if asked.snapshot else None
    study_state = snapshots.study_state_of(study, snapshot)
    return Scope(
        study_state, measures.measure(asked.measure) if asked.measure else leading_measure(study_state)
    )


def best_run(scope: Scope, comparison: Comparison | None) -> int | None:
    winner = comparison.winner if comparison else None
    return None if winner is None else scope.run_set.runs[winner].pk


def by_id(ids: np.ndarray, values: np.ndarray) -> dict[int, float | None]:
    return dict(zip(ids.tolist(), np.where(np.isnan(values), None, values).tolist(), strict=True))  # type: ignore[call-overload]
