"""A study's runs by several measures, as a table for a paper."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.http import HttpResponse
from django.shortcuts import render

from cbir_common.errors import InputError
from cbir_common.tables import FORMATS, Format, Table, shown
from cbir_common.web import Request
from judging.evaluation.measures import Measure, measures
from judging.evaluation.paper import Column, PaperTable, Style
from judging.evaluation.vectors.protocols import REVISITED_MEASURES
from judging.results import caveats
from judging.results.listings import Listing, Shown, download, named
from judging.results.scope import Scope, scope_for
from judging.scoring.protocols import has_setup

OTHERS = ("MAP", "P@10", "nDCG@10", "MRR")
MOST_MEASURES = 12
FIGURES = {
    "0.7241": Style(),
    "0.724": Style(digits=3),
    "72.41%": Style(percent=True, digits=2),
    "72.4%": Style(percent=True),
}


@dataclass(frozen=True, kw_only=True)
class PaperListing(Listing):
    paper: PaperTable

    def table(self, caption: str = "") -> Table:
        return replace(self.paper.table, caption=f"{caption} {self.note}".strip())

    def file(self, kind: Format, caption: str, caveats: Sequence[str]) -> str:
        if kind is not FORMATS["csv"]:
            return super().file(kind, caption, caveats)
        figures = self.paper.figures
        return Listing(self.key, self.title, figures.header, figures.rows).file(kind, caption, caveats)


def paper_table(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    if not scope.comparison:
        return render(request, "results/needs_more.html", scope.context())
    offered = measures(REVISITED_MEASURES if has_setup(scope.run_set) else OTHERS)
    usual = [one.name for one in offered if _nameless(one) != _nameless(scope.measure)]
    others, problem = request.GET.get("others", ", ".join(usual)), ""
    try:
        scopes = [scope, *(replace(scope, measure=one) for one in _others(others, scope.measure))]
    except InputError as error:
        if "download" in request.GET:
            raise
        scopes, problem = [scope], str(error)
    baseline = scope.place_of(scope.asked_runs[0])
    figures = request.GET.get("figures", "")
    listing = _listing(scopes, baseline, FIGURES.get(figures, Style()))
    said = list(dict.fromkeys(note for one in scopes for note in caveats.of(one)))
    said = [note for note in said if note not in listing.note]
    if file := download(request, scope.caption, lambda: said, {listing.key: lambda: listing}):
        return file
    context = {
        "listing": listing,
        "latex": listing.table(" ".join([scope.caption, *said])).latex(),
        "notices": said,
        "others": others,
        "problem": problem,
        "baseline": None if baseline is None else scope.run_set.runs[baseline],
        "figures": {name: name == figures for name in FIGURES},
    }
    return render(request, "results/paper.html", scope.context() | context)


def _nameless(measure: Measure) -> Measure:
    return replace(measure, name="", printed="")


def _others(text: str, first: Measure) -> list[Measure]:
    """Spaces and commas part the names, except in `P.5,10` and within brackets."""
    names = re.findall(r"(?:\([^)]*\)|,(?=\d+\b)|[^\s,;])+", text[:1000])
    others = [one for one in measures(names) if _nameless(one) != _nameless(first)]
    if len(others) >= MOST_MEASURES:
        raise InputError(f"A table can have {MOST_MEASURES} measures, and these are {len(others) + 1}.")
    return others


def _column(scope: Scope) -> Column:
    """A model's word alone makes no run best, and no difference significant."""
    comparison = None if scope.is_unchecked else scope.comparison
    return Column(scope.heading, scope.measure, scope.scorecard.values, comparison)


def _listing(scopes: list[Scope], baseline: int | None, style: Style) -> PaperListing:
    scope, runs = scopes[0], scopes[0].run_set.runs
    paper = PaperTable(
        [run.name for run in runs],
        [_column(one) for one in scopes],
        replace(style, baseline=None if baseline is None else runs[baseline].name),
        scope.words if scope.comparison and scope.comparison.unit == "topic" else "queries",
        "Run",
    )
    table = paper.table

    def cell(row: int, column: int) -> Shown:
        text = shown(table.rows[row][column], table.digits)
        return Shown(text, strong=(row, column) in table.bold, mark=table.marks.get((row, column), ""))

    rows = [
        [named(run), *(cell(at, one) for one in range(1, len(table.header)))] for at, run in enumerate(runs)
    ]
    return PaperListing("paper", "Table for a paper", table.header, rows, table.caption, paper=paper)
