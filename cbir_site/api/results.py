from typing import Any, Literal

import numpy as np
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from cbir_site.api.schemas import Id, Line, defined
from judging.evaluation import measures
from judging.exchange import views as exchange
from judging.exchange.exports import FILES
from judging.pooling.results import outlook_in
from judging.results.scope import Scope
from judging.snapshots.services import edition_of, snapshots_of
from judging.studies import access
from retrieval.web import Request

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
    queries: dict[int, float | None] = Field(description="Never estimated.")


class Scores(Schema):
    measure: str
    pool: int
    judged: int
    provisional: bool = Field(description="True while some of the pool is unjudged.")
    limits: Literal["interval", "bounds"] | None = Field(
        description="Whether `low` and `high` are a 95% interval or certain bounds. Only live MAP has them."
    )
    statement: str = Field(description="What sets these scores apart, as in a residual study; else empty.")
    runs: list[RunScores]
    left_out: list[str] = Field(description="Runs that cannot be compared, each with the reason.")


@router.get("/studies/{int:study_id}/scores", response=Scores)
def get_scores(
    request: Request, study_id: int, measure: Line = "map", snapshot: Id | None = None
) -> dict[str, Any]:
    study = access.study_for(request.user, study_id)
    edition = edition_of(study, get_object_or_404(snapshots_of(study), pk=snapshot) if snapshot else None)
    board, chosen = edition.board, measures.measure(measure)
    on_labels, by_query = board.overall(chosen), board.per_query(chosen)
    overall, by_topic, limits = on_labels, board.per_topic(chosen), None
    low = high = np.full(len(board.runs), np.nan)
    if outlook := outlook_in(Scope(edition, chosen)):
        mean, by_topic = outlook.estimates.mean, outlook.by_topic(board.topics)[0]
        overall, low, high, limits = mean.estimate, mean.low, mean.high, mean.kind
    runs = [
        {
            "id": run.pk,
            "name": run.name,
            "score": defined(overall[at]),
            "low": defined(low[at]),
            "high": defined(high[at]),
            "on_labels": defined(on_labels[at]),
            "topics": {
                topic.pk: defined(value) for topic, value in zip(board.topics, by_topic[at], strict=True)
            },
            "queries": {
                query_id: defined(value)
                for table, scores in zip(board.tables, by_query, strict=True)
                for query_id, value in zip(table.query_ids, scores[at].tolist(), strict=True)
            },
        }
        for at, run in enumerate(board.runs)
    ]
    counts = {"pool": board.pool_size, "judged": board.pool_judged, "provisional": board.provisional}
    caveats = {"limits": limits, "statement": edition.statement, "left_out": edition.left_out}
    return {"measure": chosen.name, **counts, **caveats, "runs": runs}


@router.get("/studies/{int:study_id}/exports/{name}", description=f"`name` is one of: {', '.join(FILES)}.")
def get_export(request: Request, study_id: int, name: str, snapshot: Id | None = None) -> HttpResponseBase:
    return exchange.export(request, study_id, name)
