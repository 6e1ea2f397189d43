"""The results of a study or of one topic, down to one ranking."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.template.response import TemplateResponse
from django.views.decorators.csrf import ensure_csrf_cookie

from cbir_common.web import Request, page_of
from judging.judgments import labels
from judging.judgments.models import Judgment, verdict_of
from judging.results import breakdowns, caveats, figures, model_checks, sentences, summaries
from judging.results.filters import Filter
from judging.results.listings import Listing, download, number
from judging.results.render_cache import shared_when_live
from judging.results.scope import FEW_TOPICS, Scope, scope_for
from judging.scoring.topic_tables import Ids
from judging.studies.models import Query, Topic
from retrieval.collections.models import Image

CELLS_A_PAGE = 1000
EXTREMES = 12


def table_file(
    request: Request, scope: Scope, listings: Mapping[str, Callable[[], Listing]]
) -> HttpResponse | None:
    return download(request, scope.caption, partial(caveats.of, scope), listings)


def scorecard(scope: Scope) -> dict[str, Any]:
    """The context of results/summary.html and results/scorecard.html."""
    context = sentences.told(scope)
    if comparison := scope.comparison:
        context["leaderboard"] = summaries.leaderboard(scope, comparison)
        context["leaderboard_chart"] = figures.leaderboard(scope, comparison)
        if scope.scorecard.limits:
            context["estimates"] = summaries.estimates(scope)
    return context | model_checks.context(scope)


def by_topic(scope: Scope, places: Sequence[int] | Ids) -> dict[str, Any]:
    """The context of results/by_topic.html, with these topics in its table."""
    if not scope.run_set.runs:
        return {}
    context: dict[str, Any] = {"topics": breakdowns.topics(scope, places)}
    if not (comparison := scope.comparison):
        return context
    if scope.many:
        context["spread_chart"] = figures.spread(scope, comparison.order)
        context["hardest_chart"] = figures.by_topic(scope, Filter(scope, order="worst").topics()[:EXTREMES])
        return context
    every = np.arange(len(scope.run_set.tables))
    if scope.run_set.counts.started.any():
        context["found_chart"] = figures.by_topic(replace(scope, measure=summaries.FOUND), every)
    return context | {
        "topic_chart": figures.by_topic(scope, every),
        "heat_map": figures.heat_map(scope, comparison.order),
    }


def rows_a_page(scope: Scope) -> int:
    return (
        min(FEW_TOPICS, max(20, CELLS_A_PAGE // max(len(scope.run_set.runs), 1)))
        if scope.many
        else FEW_TOPICS
    )


@shared_when_live
def overview(request: Request, study_id: int, topic_id: int | None = None) -> HttpResponse:
    scope = scope_for(request, study_id, topic_id)
    chosen = Filter.of(request, scope)
    files: dict[str, Callable[[], Listing]] = {
        "topics": lambda: breakdowns.topics(scope, chosen.topics(), download=True),
        "queries": partial(breakdowns.queries, scope),
    }
    if scope.comparison:
        files["leaderboard"] = partial(summaries.leaderboard, scope, scope.comparison)
        if scope.scorecard.limits:
            files["estimates"] = partial(summaries.estimates, scope)
    if scope.study_state.checks:
        files["agreement"] = partial(model_checks.listing, scope)
    if file := table_file(request, scope, files if scope.run_set.runs else {}):
        return file
    context = scorecard(scope)
    if not scope.topic:
        page = page_of(request, chosen.topics(), rows_a_page(scope))
        context |= by_topic(scope, list(page)) | {"page": page, "filter": chosen}
        return TemplateResponse(request, "results/overview.html", context)
    if scope.run_set.runs and scope.run_set.tables:
        rows = range(len(scope.run_set.tables[0].query_ids))
        context["page"] = page = page_of(request, rows, max(20, CELLS_A_PAGE // len(scope.run_set.runs)))
        context["queries"] = breakdowns.queries(scope, list(page))
    return TemplateResponse(request, "results/topic.html", context)


def copies(request: Request, study_id: int) -> HttpResponse:
    """Each query beside the images that are left out of its results, near copies first."""
    scope = scope_for(request, study_id)
    with_copies = scope.run_set.part(np.flatnonzero(scope.run_set.counts.own_images)).tables
    own = {
        pk: images
        for table in with_copies
        for pk, images in zip(table.query_ids, table.own_images, strict=True)
        if images
    }
    exact = dict(Query.objects.filter(topic__study=scope.study).values_list("pk", "copies"))
    page = page_of(request, sorted(own, key=lambda pk: set(own[pk]) <= set(exact.get(pk, ()))), 48)
    images = Image.objects.in_bulk([image for pk in page for image in own[pk]])
    rows = [
        (query, [(images[pk], images[pk].blob_id != query.blob_id) for pk in own[query.pk]])
        for query in scope.study_state.some_queries(list(page))
    ]
    context = {"page": page, "rows": rows, "copies": caveats.copies(scope)}
    return render(request, "results/copies.html", scope.context() | context)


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
        "found": sum(grade >= table.threshold for grade in grades),
        "relevant": run_set.relevant[column],
        "judged": run_set.judged_share()[place, column],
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
