from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from cbir_site.api.schemas import Id, Line, defined
from judging.evaluation import measures
from judging.exchange import views as exchange
from judging.exchange.exports import FILES
from judging.snapshots.services import edition_of, snapshots_of
from judging.studies import access
from retrieval.web import Request

router = Router(tags=["results"])


class RunScores(Schema):
    id: int
    name: str
    score: float | None = Field(description="Over the queries of topics that have labels; else null.")
    topics: dict[int, float | None]
    queries: dict[int, float | None]


class Scores(Schema):
    measure: str
    pool: int
    judged: int
    provisional: bool = Field(description="True while unjudged images are being counted as not relevant.")
    runs: list[RunScores]
    left_out: list[str] = Field(description="Runs that cannot be compared, each with the reason.")


@router.get("/studies/{int:study_id}/scores", response=Scores)
def get_scores(
    request: Request, study_id: int, measure: Line = "map", snapshot: Id | None = None
) -> dict[str, Any]:
    study = access.study_for(request.user, study_id)
    edition = edition_of(study, get_object_or_404(snapshots_of(study), pk=snapshot) if snapshot else None)
    board, chosen = edition.board, measures.measure(measure)
    overall, by_topic, by_query = board.overall(chosen), board.per_topic(chosen), board.per_query(chosen)
    runs = [
        {
            "id": run.pk,
            "name": run.name,
            "score": defined(overall[at]),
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
    return {"measure": chosen.name, **counts, "runs": runs, "left_out": edition.left_out}


@router.get("/studies/{int:study_id}/exports/{name}", description=f"`name` is one of: {', '.join(FILES)}.")
def get_export(request: Request, study_id: int, name: str, snapshot: Id | None = None) -> HttpResponseBase:
    return exchange.export(request, study_id, name)
