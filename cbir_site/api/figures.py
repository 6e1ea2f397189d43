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

MOST_AT_ONCE = 2000
"""Also the default: a study of up to this many topics is listed whole."""
UNCHECKED = "True while the scores rest on a model's guesses that people's labels cannot correct yet."


class Asked(Schema):
    measure: Line | None = Field(None, description="By default the study's own.")
    snapshot: Id | None = None


class AskedPart(Asked):
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=0, le=MOST_AT_ONCE)] = MOST_AT_ONCE

    def part(self, count: int) -> slice:
        return slice(min(self.offset, count), min(self.offset + self.limit, count))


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
