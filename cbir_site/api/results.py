"""A study's scores, and its exports."""

from typing import Any, Literal

import numpy as np
from django.http import HttpResponseBase
from ninja import Field, Query, Router, Schema

from cbir_common.web import Request
from cbir_site.api.figures import UNCHECKED, AskedPart, best_run, by_id, scope_for
from cbir_site.api.schemas import Id, defined
from judging.exchange import views as exchange
from judging.exchange.exports import FILES
from judging.results import caveats
from judging.scoring.scorecards import MAP, NOBODY
from judging.scoring.unfound import unfound_in

router = Router(tags=["results"])


class RunScores(Schema):
    id: int
    name: str
    score: float | None = Field(
        description="As on the Results page: over the topics that have labels or estimates, or else null. "
        "It is an estimate while `limits` is `interval`, and a model's verdict while `unchecked`."
    )
    low: float | None = Field(description="With `high`, where `score` will end once the pool is judged.")
    high: float | None
    on_labels: float | None = Field(description="With unjudged images as not relevant, as in trec_eval.")
    with_unfound: float | None = Field(
        description="`score` with the `unfound` queries, if any, counted as 0."
    )
    topics: dict[int, float | None] = Field(description="Estimates when `score` is one.")
    queries: dict[int, float | None] = Field(description="Estimates when `score` is one.")
    judged: float | None = Field(description="The mean share of its rankings that has labels.")


class Stopping(Schema):
    verdict: Literal["settled", "level", "open"] = Field(
        description="`level`: the best two runs differ by less than 0.01."
    )
    sentence: str
    judgments: int | None = Field(description="About how many more a verdict needs, where that is known.")
    minutes: int | None


class Agreement(Schema):
    model: str
    compared: int = Field(description="Images with both a label and a guess. Of many topics, a sample.")
    same: int
    higher: int = Field(description="Those that the model grades above their label.")
    lower: int
    kappa: float | None


class Scores(Schema):
    measure: str
    threshold: int = Field(description="The lowest grade that measures of yes or no count as relevant.")
    pool: int
    judged: int
    provisional: bool = Field(description="True while some of the pool is unjudged.")
    limits: Literal["interval", "bounds"] | None = Field(
        description="Whether `low` and `high` are a 95% interval or certain bounds."
    )
    unchecked: bool = Field(description=UNCHECKED)
    models: list[str] = Field(description="Those whose guesses the estimates use.")
    agreement: list[Agreement]
    stopping: Stopping | None = Field(description="Whether judging could stop. Null without estimates.")
    best: int | None = Field(
        description="The run that the Results page names. Null for a tie, and where the unjudged images "
        "could change the order and there is no estimate."
    )
    best_by_topic: dict[int, int | None]
    topic_count: int = Field(description="Of all topics. `offset` and `limit` choose those that are listed.")
    unfound: int = Field(
        description="The queries that `score` leaves out because no run found anything for them."
    )
    caveats: list[str] = Field(description="All that the Results page says about these scores.")
    statement: str = Field(description="What sets these scores apart, as in a residual study; else empty.")
    runs: list[RunScores]
    left_out: list[str] = Field(description="Runs that cannot be compared, each with the reason.")


@router.get("/studies/{int:study_id}/scores", response=Scores)
def get_scores(request: Request, study_id: int, asked: Query[AskedPart]) -> dict[str, Any]:
    """Each run's score is over all topics. Topics are listed too, in parts; `limit=0` lists none."""
    scope = scope_for(request, study_id, asked)
    scorecard, run_set, limits = scope.scorecard, scope.run_set, scope.scorecard.limits
    topics = asked.part(len(run_set.tables))
    queries = slice(*run_set.counts.edges[[topics.start, topics.stop]])
    unknown, unfound = np.full(len(run_set.runs), np.nan), unfound_in(scorecard)
    columns = {
        "score": scorecard.values,
        "low": limits.low if limits else unknown,
        "high": limits.high if limits else unknown,
        "on_labels": scorecard.on_labels,
        "with_unfound": unfound.values if unfound and unfound.values is not None else unknown,
        "judged": scorecard.judged if scorecard.comparison else unknown,
    }
    runs = [
        {
            "id": run.pk,
            "name": run.name,
            **{name: defined(column[at]) for name, column in columns.items()},
            "topics": by_id(run_set.topic_ids[topics], scorecard.per_topic[at, topics]),
            "queries": by_id(run_set.query_ids[queries], scorecard.scores[at, queries]),
        }
        for at, run in enumerate(run_set.runs)
    ]
    winners = zip(run_set.topic_ids[topics].tolist(), scorecard.topic_winners[topics].tolist(), strict=True)
    return {
        "measure": scope.measure.name if asked.measure or scope.measure != MAP else "map",
        "threshold": scope.study_state.threshold,
        "pool": run_set.pool_size,
        "judged": run_set.pool_judged,
        "provisional": run_set.provisional,
        "limits": limits and limits.kind,
        "unchecked": scope.is_unchecked,
        "models": scope.study_state.models,
        "agreement": scope.study_state.checks,
        "stopping": scope.advice,
        "best": best_run(scope, scope.comparison),
        "best_by_topic": {pk: None if at == NOBODY else run_set.runs[at].pk for pk, at in winners},
        "topic_count": len(run_set.tables),
        "unfound": unfound.count if unfound else 0,
        "caveats": caveats.of(scope),
        "statement": scope.study_state.statement,
        "left_out": scope.study_state.left_out,
        "runs": runs,
    }


@router.get("/studies/{int:study_id}/exports/{name}", description=f"`name` is one of: {', '.join(FILES)}.")
def get_export(request: Request, study_id: int, name: str, snapshot: Id | None = None) -> HttpResponseBase:
    return exchange.export(request, study_id, name)
