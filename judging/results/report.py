"""A study as one HTML file that needs no server and no network."""

import base64
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone
from PIL import Image

from judging.evaluation.measures import measure, plain
from judging.results import caveats, sentences
from judging.results.curves import curves
from judging.results.filters import Filter
from judging.results.listings import Listing, named
from judging.results.overview import standings
from judging.results.scope import FEW_TOPICS, Scope
from judging.results.significance import questions
from judging.results.tags import TAGS_A_PAGE, ByTag
from judging.results.views import by_topic, scorecard
from retrieval.collections import blobs

MEASURES = ("MAP", "AP_min", "P@10", "nDCG@10", "R-precision", "MRR", "bpref", "ANMRR")
STYLES = ("css/base.css", "css/components.css", "css/terms.css", "css/results.css")
PICTURES_A_TOPIC = 12
MOST_PICTURES = 600
PICTURE_SIDE = 144


def write_report(scope: Scope) -> str:
    scope = Scope(scope.study_state, scope.measure, linked=False)
    run_set, comparison = scope.run_set, scope.comparison
    listed = list({one.name: one for one in (scope.measure, *map(measure, MEASURES))}.values())
    places = (
        Filter(scope, order="worst").topics()[:FEW_TOPICS] if scope.many else np.arange(len(run_set.tables))
    )
    described = run_set.part(places)
    shown = max(1, min(PICTURES_A_TOPIC, MOST_PICTURES // max(len(places), 1)))
    queries = scope.study_state.some_queries([pk for one in described.tables for pk in one.query_ids[:shown]])
    pictured = {query.pk: (query, _picture(query.blob_id)) for query in queries}
    context = (
        scorecard(scope)
        | sentences.answer(scope)
        | by_topic(scope, places)
        | {
            "report": True,
            "facts": scope.study_state.facts,
            "made": timezone.now(),
            "measures": [(one, plain.meaning_of(one, one.name)) for one in listed],
            "query_count": len(run_set.query_ids),
            "criteria": [
                (topic, table, [pictured[pk] for pk in table.query_ids[:shown]])
                for topic, table in zip(described.topics, described.tables, strict=True)
            ],
            "styles": "".join(map(_asset, STYLES)),
            "plotly": _asset("plotly/plotly.min.js"),
            "scripts": [_asset("js/charts.js"), _asset("js/terms.js")],
        }
    )
    if comparison:
        context |= standings(scope, comparison)
        each = [replace(scope, measure=one) for one in listed]
        columns = [[one.shown(value) for value in one.scorecard.values] for one in each]
        rows = [[named(run_set.runs[at]), *(column[at] for column in columns)] for at in comparison.order]
        notes = " ".join(dict.fromkeys(note for one in each[1:] for note in caveats.of_measure(one)))
        context["by_measure"] = Listing(
            "measures", "Other measures", ["Run", *(one.heading for one in each)], rows, notes
        )
        if tags := list(scope.study_state.tags)[:TAGS_A_PAGE]:
            context["by_tag"] = ByTag(scope, tags).listing()
        context["curves"] = curves(scope)[:2]
        if len(run_set.runs) > 1:
            context["questions"] = questions(scope, comparison, comparison.order[0])
    return render_to_string("results/report.html", context)


def _asset(name: str) -> str:
    return Path(str(finders.find(name))).read_text(encoding="utf-8")


def _picture(digest: str | None) -> str:
    if not digest:
        return ""
    with Image.open(blobs.rendition(digest, "thumb")) as picture:
        picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
        picture.save(buffer := BytesIO(), "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
