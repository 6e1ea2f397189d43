"""One query's ranking, alone or beside another run's."""

from dataclasses import replace
from typing import Any

import numpy as np
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import ensure_csrf_cookie

from cbir_common.web import Request
from judging.judgments import labels
from judging.judgments.models import Judgment, verdict_of
from judging.results import sentences
from judging.results.listings import number
from judging.results.scope import Scope, scope_for
from judging.studies.models import Topic
from retrieval.collections.models import Image


def ranked_tiles(request: Request, topic: Topic, image_ids: list[int]) -> list[dict[str, Any]]:
    """What results/tile.html shows: each image with its label and the viewer's own verdict."""
    images = Image.objects.in_bulk(image_ids)
    items = {item.image_id: item for item in topic.items.filter(image__in=image_ids)}
    mine = Judgment.objects.filter(item__in=items.values(), assessor=request.user)
    tallies = labels.tallies(mine, labels.Rules.of(topic.pk))
    return [
        {
            "image": images[image_id],
            "item": (item := items.get(image_id)),
            "mine": tallies[item.pk].verdicts.get(request.user.pk, "") if item else "",
        }
        for image_id in image_ids
    ]


def _query_scope(request: Request, study_id: int, query_id: int) -> Scope:
    scope = scope_for(request, study_id)
    run_set = scope.study_state.run_set
    if not (topics := run_set.part(run_set.topic_of_query[run_set.query_ids == query_id]).topics):
        raise Http404
    return replace(scope, topic=topics[0])


def _ranked(request: Request, scope: Scope, query_id: int, place: int) -> dict[str, Any]:
    """One run's answer to one query: the context of results/ranked.html."""
    run_set = scope.run_set
    table, column = run_set.tables[0], run_set.tables[0].query_ids.index(query_id)
    row = run_set.rows(table)[place]
    ranks = {image: rank for rank, image in enumerate(table.images[row, column].tolist(), 1) if image}
    grades = table.grades_of(table.images[row, column]).tolist()
    if scope.snapshot:
        images, scale = Image.objects.in_bulk(ranks), len(scope.study_state.scale)
        frozen = {
            image: verdict_of(grades[rank - 1] if grades[rank - 1] >= 0 else None, scale)
            for image, rank in ranks.items()
        }
        tiles = [{"image": images[image], "item": {"verdict": verdict}} for image, verdict in frozen.items()]
    else:
        tiles = ranked_tiles(request, run_set.topics[0], list(ranks))
    return {
        "run": run_set.runs[place],
        "ranks": ranks,
        "tiles": [tile | {"rank": rank} for tile, rank in zip(tiles, ranks.values(), strict=True)],
        "value": number(scope.shown(scope.scorecard.scores[place, column])),
        "tally": sentences.tallied(scope.scorecard.tally(place, np.array([column]))),
        "cap": scope.cap(np.array([column])),
        "relevant": run_set.relevant[column],
        "unknown": max(ranks.values(), default=0) - len(ranks),
    }


@ensure_csrf_cookie
def ranking(request: Request, study_id: int, query_id: int, run_id: int) -> HttpResponse:
    scope = _query_scope(request, study_id, query_id)
    if (place := scope.place_of(run_id)) is None:
        raise Http404
    ranked = _ranked(request, scope, query_id, place)
    links = [(run, scope.url("results-ranking", query_id, run.pk)) for run in scope.run_set.runs]
    beside = scope.url("results-side-by-side", query_id, first=run_id)
    context = {"ranked": ranked, "links": links, "beside": beside}
    return render(
        request,
        "results/ranking.html",
        scope.context() | context | {"query": scope.study_state.some_queries([query_id])[0]},
    )


@ensure_csrf_cookie
def side_by_side(request: Request, study_id: int, query_id: int) -> HttpResponse:
    scope = _query_scope(request, study_id, query_id)
    if len(scope.run_set.runs) < 2:
        raise Http404
    sides = [_ranked(request, scope, query_id, at) for at in scope.two_runs()]
    for side, other in zip(sides, reversed(sides), strict=True):
        for tile in side["tiles"]:
            there = other["ranks"].get(tile["image"].pk)
            tile["remarks"] = [f"Rank {there} in the other" if there else "Only in this run"]
    context = {
        "sides": sides,
        "runs": [side["run"] for side in sides],
        "shared": len(sides[0]["ranks"].keys() & sides[1]["ranks"]),
    }
    return render(
        request,
        "results/side_by_side.html",
        scope.context() | context | {"query": scope.study_state.some_queries([query_id])[0]},
    )
