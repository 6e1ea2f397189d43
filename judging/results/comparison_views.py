"""The pages that compare runs: curves, two runs, significance, and several studies."""

from functools import partial

from django.http import HttpResponse
from django.shortcuts import render

from judging.results import across, sentences, summaries
from judging.results.curves import curves
from judging.results.duels import Duel
from judging.results.listings import attachment, download
from judging.results.report import write_report
from judging.results.scope import Scope, scope_for
from judging.snapshots.services import edition_of
from retrieval.errors import InputError
from retrieval.web import Request, page_of, whole_numbers
from retrieval.wording import some


def _needs_more(request: Request, scope: Scope) -> HttpResponse:
    return render(request, "results/needs_more.html", scope.context())


def precision_recall(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    if not scope.comparison:
        return _needs_more(request, scope)
    drawn = curves(scope)
    file = download(request, scope.caption, **{curve.key: curve.listing for curve in drawn})
    return file or render(request, "results/curves.html", sentences.told(scope) | {"curves": drawn})


def compare(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    if not scope.comparison or len(scope.board.runs) < 2:
        return _needs_more(request, scope)
    duel = Duel(scope, scope.comparison, *scope.two_runs())
    if file := download(request, scope.caption, differences=duel.listing):
        return file
    page = page_of(request, range(len(duel.queries)), 100)
    context = {
        "duel": duel,
        "runs": duel.runs,
        "sentence": duel.sentence,
        "page": page,
        "differences": duel.listing(list(page)),
    }
    return render(request, "results/compare.html", sentences.told(scope) | context)


def significance(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    if not (comparison := scope.comparison) or len(scope.board.runs) < 2:
        return _needs_more(request, scope)
    baseline, _ = scope.two_runs()
    files = {
        "baseline": partial(summaries.against_baseline, scope, comparison, baseline),
        "pairs": partial(summaries.all_pairs, scope, comparison),
    }
    if file := download(request, scope.caption, **files):
        return file
    context = {name: make() for name, make in files.items()} | {"runs": [scope.board.runs[baseline]]}
    return render(request, "results/significance.html", sentences.told(scope) | context)


def across_studies(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    scope = Scope(scope.edition, scope.measure, revision=scope.revision)
    if not scope.comparison:
        return _needs_more(request, scope)
    related = list(across.related_studies(request.user, scope))
    ticked = whole_numbers(request.GET.getlist("with"))
    chosen = [study for study in related if study.pk in ticked] if "chosen" in request.GET else related[:5]
    if len(chosen) >= across.MOST_STUDIES:
        raise InputError(f"At most {across.MOST_STUDIES} studies can be compared at once.")
    others = [Scope(edition_of(study), scope.measure) for study in chosen]
    unlike = [one for one in others if bool(one.edition.statement) != bool(scope.edition.statement)]
    compared = across.Across.of([scope, *(one for one in others if one not in unlike)])
    context = {
        "related": related,
        "unlike": [one.study for one in unlike],
        "chosen": chosen,
        "unscored": [one.study for one in others if not (one.comparison or one in unlike)],
    }
    if len(compared.scopes) < 2 or not compared.runs:
        return render(request, "results/across.html", scope.context() | context)
    provisional = [one.study for one in compared.scopes if one.board.provisional]
    caption = f"Provisional, as the pool is not fully judged: {some(provisional, 12)}." if provisional else ""
    file = download(request, caption, studies=compared.listing, conditions=compared.conditions)
    return file or render(
        request, "results/across.html", scope.context() | context | {"across": compared, "caveat": caption}
    )


def report(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    name = f"{scope.edition.file_name}.html"
    return HttpResponse(write_report(scope), headers=attachment(name, "text/html"))
