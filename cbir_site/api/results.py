from typing import Any, Literal

import numpy as np
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from cbir_common.web import Request
from cbir_site.api.schemas import Id, Line, defined
from judging.evaluation import measures
from judging.exchange import views as exchange
from judging.exchange.exports import FILES
from judging.results import caveats
from judging.results.scope import Scope
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import snapshots_of, study_state_of
from judging.studies import access

router = Router(tags=["results"])


class RunScores(Schema):
    id: int
    name: str
    score: float | None = Field(
        description="As on the Results page: over the queries of topics that have labels, or else null. "
        "MAP is an estimate while `limits` is `interval`."
    )
    low: float | None = Field(description="With `high`, where `score` will end once the pool is judged.")
    high: float | None
    on_labels: float | None = Field(description="With unjudged images as not relevant, as in trec_eval.")
    topics: dict[int, float | None] = Field(description="Estimates when `score` is one.")
    queries: dict[int, float | None] = Field(description="Estimates when `score` is one.")
    judged: float | None = Field(description="The mean share of its rankings that has labels.")


class ScoresOut(Schema):
    measure: str
    pool: int
    judged: int
    provisional: bool = Field(description="True while some of the pool is unjudged.")
    limits: Literal["interval", "bounds"] | None = Field(
        description="Whether `low` and `high` are a 95% interval or certain bounds. Only MAP has them."
    )
    best: int | None = Field(
        description="The run that the Results page names. Null for a tie, and where the unjudged images "
        "could change the order and there is no estimate."
    )
    best_by_topic: dict[int, int | None]
    caveats: list[str] = Field(description="All that the Results page says about these scores.")
    statement: str = Field(description="What sets these scores apart, as in a residual study; else empty.")
    runs: list[RunScores]
    left_out: list[str] = Field(description="Runs that cannot be compared, each with the reason.")


@router.get("/studies/{int:study_id}/scores", response=ScoresOut)
def get_scores(
    request: Request, study_id: int, measure: Line = "map", snapshot: Id | None = None
) -> dict[str, Any]:
    study = access.study_for(request.user, study_id)
    study_state = study_state_of(
        study, get_object_or_404(snapshots_of(study), pk=snapshot) if snapshot else None
    )
    scope = Scope(study_state, measures.measure(measure))
    scorecard, run_set, limits = scope.scorecard, scope.run_set, scope.scorecard.limits
    unknown = np.full(len(run_set.runs), np.nan)
    columns = {
        "score": scorecard.values,
        "low": limits.low if limits else unknown,
        "high": limits.high if limits else unknown,
        "on_labels": scorecard.on_labels,
        "judged": scorecard.judged if scorecard.comparison else unknown,
    }
    runs = [
        {
            "id": run.pk,
            "name": run.name,
            **{name: defined(column[at]) for name, column in columns.items()},
            "topics": {
                topic.pk: defined(value)
                for topic, value in zip(run_set.topics, scorecard.per_topic[at], strict=True)
            },
            "queries": {
                query_id: defined(value)
                for table, scores in zip(run_set.tables, scorecard.per_query, strict=True)
                for query_id, value in zip(table.query_ids, scores[at].tolist(), strict=True)
            },
        }
        for at, run in enumerate(run_set.runs)
    ]
    return {
        "measure": scope.measure.name,
        "pool": run_set.pool_size,
        "judged": run_set.pool_judged,
        "provisional": run_set.provisional,
        "limits": limits and limits.kind,
        "best": _best(scorecard),
        "best_by_topic": {one.run_set.topics[0].pk: _best(one) for one in scorecard.topics},
        "caveats": caveats.of(scope),
        "statement": study_state.statement,
        "left_out": study_state.left_out,
        "runs": runs,
    }


def _best(scorecard: Scorecard) -> int | None:
    winner = scorecard.comparison.winner if scorecard.comparison else None
    return None if winner is None else scorecard.run_set.runs[winner].pk


@router.get("/studies/{int:study_id}/exports/{name}", description=f"`name` is one of: {', '.join(FILES)}.")
def get_export(request: Request, study_id: int, name: str, snapshot: Id | None = None) -> HttpResponseBase:
    return exchange.export(request, study_id, name)
