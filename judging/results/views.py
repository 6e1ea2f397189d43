from typing import Any

import numpy as np
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.csrf import ensure_csrf_cookie

from judging.evaluation.measures import measure
from judging.judgments import labels
from judging.judgments.models import Judgment
from judging.results import figures
from judging.results.scores import Board, board_of
from judging.results.tables import table_of
from judging.studies import access
from judging.studies.models import Query, Topic
from judging.studies.revisions import study_revision
from retrieval.collections.models import Image
from retrieval.web import Request

MAP, FOUND = measure("map"), measure("num_rel_ret")


def _sentence(board: Board, means: np.ndarray) -> str:
    if not board.runs or np.isnan(means).all():
        return ""
    best, *others = np.argsort(-means, kind="stable")
    sentence = (
        f"{board.runs[best]} {'leads so far' if board.provisional else 'is best'}, with MAP {means[best]:.3f}"
    )
    return sentence + (f", ahead of {board.runs[others[0]]} at {means[others[0]]:.3f}." if others else ".")


def overview(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    revision = study_revision(study)
    board = board_of(study)
    by_topic, overall = board.per_topic(MAP), board.overall(MAP)
    rows = [
        {
            "topic": topic,
            "table": table,
            "share": table.pool_judged / max(1, len(table.pool)),
            "scores": scores,
        }
        for topic, table, scores in zip(board.topics, board.tables, by_topic.T.tolist(), strict=True)
    ]
    context = {
        "study": study,
        "revision": revision,
        "board": board,
        "sentence": _sentence(board, overall),
        "rows": rows,
        "overall": overall.tolist(),
        "map_chart": figures.by_topic(board, by_topic, "MAP"),
        "found_chart": figures.by_topic(board, board.per_topic(FOUND), "Relevant images found", "d"),
    }
    return render(request, "results/overview.html", context)


def topic_results(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = access.topic_for(request.user, study_id, topic_id)
    revision = study_revision(topic.study)
    board = board_of(topic.study).only(topic)
    context: dict[str, Any] = {"study": topic.study, "topic": topic, "revision": revision, "board": board}
    if board.tables:
        table, overall = board.tables[0], board.overall(MAP)
        queries = Query.objects.in_bulk(table.query_ids)
        columns = board.per_query(MAP)[0], board.per_query(FOUND)[0], board.judged_share()[0]
        cells = np.stack(columns, axis=2).transpose(1, 0, 2).tolist()
        context["sentence"], context["overall"] = _sentence(board, overall), overall.tolist()
        context["rows"] = [
            (queries[query_id], relevant, list(zip(board.runs, row, strict=True)))
            for query_id, relevant, row in zip(
                table.query_ids, table.counts[:, 0].tolist(), cells, strict=True
            )
        ]
    return render(request, "results/topic.html", context)


def ranked_tiles(request: Request, topic: Topic, image_ids: list[int]) -> list[dict[str, Any]]:
    """What results/tile.html shows: each image with its label and the viewer's own verdict."""
    images = Image.objects.in_bulk(image_ids)
    items = {item.image_id: item for item in topic.items.filter(image__in=image_ids)}
    mine = Judgment.objects.filter(item__in=items.values(), assessor=request.user)
    standing = labels.standings(mine, labels.Rules.of(topic.pk))
    return [
        {
            "image": images[image_id],
            "item": (item := items.get(image_id)),
            "mine": standing[item.pk].verdicts.get(request.user.pk, "") if item else "",
        }
        for image_id in image_ids
    ]


@ensure_csrf_cookie
def ranking(request: Request, study_id: int, query_id: int, run_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    revision = study_revision(study)
    query = get_object_or_404(Query.objects.select_related("topic"), pk=query_id, topic__study=study)
    board = board_of(study).only(query.topic)
    run = next((run for run in board.runs if run.pk == run_id), None)
    table = table_of(query.topic)
    if not run or query.pk not in table.query_ids:
        raise Http404
    row, column = board.runs.index(run), table.query_ids.index(query.pk)
    image_ids = [image for image in table.images[board.rows(table)[row], column].tolist() if image]
    context = {
        "study": study,
        "topic": query.topic,
        "revision": revision,
        "board": board,
        "query": query,
        "run": run,
        "tiles": ranked_tiles(request, query.topic, image_ids),
        "ap": board.per_query(MAP)[0][row, column],
        "found": board.per_query(FOUND)[0][row, column],
        "judged": board.judged_share()[0][row, column],
        "relevant": table.counts[column, 0],
    }
    return render(request, "results/ranking.html", context)
