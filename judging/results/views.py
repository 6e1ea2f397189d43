"""The Overview and the Statistics, of a study or of one topic."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from django.http import HttpResponse
from django.shortcuts import render
from django.template.response import TemplateResponse

from cbir_common.web import Request, page_of
from judging.results import breakdowns, caveats, figures, model_checks, sentences, summaries
from judging.results.filters import Filter
from judging.results.listings import Listing, download
from judging.results.overview import ROWS_A_PAGE, of_queries, of_topics, standings
from judging.results.pairwise import RunPair
from judging.results.render_cache import shared_when_live
from judging.results.scope import FEW_TOPICS, Scope, scope_for
from judging.scoring.topic_tables import Ids
from judging.studies.models import Query
from retrieval.collections.models import Image

CELLS_A_PAGE = 1000
EXTREMES = 12
DIFFERENCES = 2
"""The Overview shows this many of the queries on which each of the two leaders does best."""
VIEWS = {"": "Table", "bars": "Bars", "heat": "Heat map"}


def table_file(
    request: Request, scope: Scope, listings: Mapping[str, Callable[[], Listing]]
) -> HttpResponse | None:
    return download(request, scope.caption, partial(caveats.of, scope), listings)


def _file(request: Request, scope: Scope, chosen: Filter) -> HttpResponse | None:
    """The tables of Statistics, which download from the Overview's address too."""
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
    return table_file(request, scope, files if scope.run_set.runs else {})


@shared_when_live
def overview(request: Request, study_id: int, topic_id: int | None = None) -> HttpResponse:
    scope = scope_for(request, study_id, topic_id)
    chosen, run_set = Filter.of(request, scope), scope.run_set
    if file := _file(request, scope, chosen):
        return file
    context = sentences.told(scope) | sentences.answer(scope) | model_checks.context(scope)
    if comparison := scope.comparison:
        context |= standings(scope, comparison)
        if comparison.decided and len(run_set.runs) > 1:
            pair = RunPair(scope, comparison, *comparison.order[:2])
            context |= {"pair": pair, "movers": pair.movers(DIFFERENCES)}
    if run_set.runs and run_set.tables:
        run = scope.first_runs()[0]
        page = page_of(
            request, range(len(run_set.query_ids)) if scope.topic else chosen.topics(), ROWS_A_PAGE
        )
        rows = (of_queries if scope.topic else of_topics)(scope, run, list(page))
        context |= {"rows": rows, "page": page, "filter": chosen, "shown_run": run_set.runs[run]}
    return TemplateResponse(request, "results/overview.html", context)


def scorecard(scope: Scope) -> dict[str, Any]:
    """The context of results/summary.html and results/scorecard.html."""
    context = sentences.told(scope) | sentences.answer(scope, detailed=True)
    if comparison := scope.comparison:
        context["leaderboard"] = summaries.leaderboard(scope, comparison)
        context["overlap"] = sentences.overlap(scope, comparison)
        context["leaderboard_chart"] = figures.leaderboard(scope, comparison)
        if scope.scorecard.limits:
            context["estimates"] = summaries.estimates(scope)
    if scope.study_state.checks and not scope.topic:
        context["agreement"] = model_checks.listing(scope)
    return context


def by_topic(scope: Scope, places: Sequence[int] | Ids, view: str = "") -> dict[str, Any]:
    """The context of results/by_topic.html: these topics in a table, or all of a few in one chart."""
    if not scope.run_set.runs:
        return {}
    context: dict[str, Any] = {"topics": breakdowns.topics(scope, places)}
    if not (comparison := scope.comparison):
        return context
    if scope.many:
        context["spread_chart"] = figures.spread(scope, comparison.order)
        context["hardest_chart"] = figures.by_topic(scope, Filter(scope, order="worst").topics()[:EXTREMES])
        return context
    views = {name: label for name, label in VIEWS.items() if comparison.decided or name != "heat"}
    context |= {"views": views, "view": (view := view if view in views else "")}
    if view == "bars":
        context["topic_chart"] = figures.by_topic(scope, np.arange(len(scope.run_set.tables)))
    elif view == "heat":
        context["heat_map"] = figures.heat_map(scope, comparison.order)
    return context


@shared_when_live
def statistics(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    chosen, run_set = Filter.of(request, scope), scope.run_set
    if file := _file(request, scope, chosen):
        return file
    if not (run_set.runs and run_set.tables):
        return TemplateResponse(request, "results/needs_more.html", scope.context())
    context, rows = scorecard(scope), max(20, CELLS_A_PAGE // len(run_set.runs))
    if scope.topic:
        page = page_of(request, range(len(run_set.query_ids)), rows)
        context["queries"] = breakdowns.queries(scope, list(page))
    else:
        page = page_of(request, chosen.topics(), min(FEW_TOPICS, rows) if scope.many else FEW_TOPICS)
        context |= by_topic(scope, list(page), request.GET.get("view", "")) | {"filter": chosen}
    return TemplateResponse(request, "results/statistics.html", context | {"page": page})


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
