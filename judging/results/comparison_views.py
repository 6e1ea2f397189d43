"""The pages that compare runs: curves, two runs, significance, tags, time, and several studies."""

from dataclasses import replace

from django.http import HttpResponse
from django.shortcuts import render

from cbir_common.errors import InputError
from cbir_common.web import Request, page_of, whole_numbers
from cbir_common.wording import some
from judging.results import across, sentences
from judging.results.curves import curves
from judging.results.filters import Filter
from judging.results.listings import attachment, download
from judging.results.pairwise import RunPair
from judging.results.report import write_report
from judging.results.scope import Scope, scope_for
from judging.results.significance import questions
from judging.results.tags import TAGS_A_PAGE, ByTag
from judging.results.trends import Trend
from judging.results.views import table_file
from judging.scoring.snapshots import study_state_of


def _needs_more(request: Request, scope: Scope) -> HttpResponse:
    return render(request, "results/needs_more.html", scope.context())


def precision_recall(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    if not (scope.comparison and (drawn := curves(scope))):
        return _needs_more(request, scope)
    file = table_file(request, scope, {curve.key: curve.listing for curve in drawn})
    return file or render(request, "results/curves.html", sentences.told(scope) | {"curves": drawn})


def compare(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    if not scope.comparison or len(scope.run_set.runs) < 2:
        return _needs_more(request, scope)
    pair = RunPair(scope, scope.comparison, *scope.two_runs())
    chosen = Filter.of(request, scope)
    listed = pair.listed(chosen)
    if file := table_file(request, scope, {"differences": lambda: pair.listing(listed, download=True)}):
        return file
    page = page_of(request, listed, 100)
    context = {
        "pair": pair,
        "runs": pair.runs,
        "movers": pair.movers(),
        "page": page,
        "filter": chosen,
        "differences": pair.listing(list(page)),
    }
    return render(request, "results/compare.html", sentences.told(scope) | pair.answer() | context)


def significance(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    if not (comparison := scope.comparison) or len(scope.run_set.runs) < 2:
        return _needs_more(request, scope)
    baseline, _ = scope.two_runs()
    asked = questions(scope, comparison, baseline)
    files = {f"{one.prefix}baseline": one.against_baseline for one in asked}
    if file := table_file(request, scope, files | {f"{one.prefix}pairs": one.all_pairs for one in asked}):
        return file
    context = {"questions": asked, "runs": [scope.run_set.runs[baseline]]}
    context |= sentences.told(scope) | sentences.answer(scope, detailed=True)
    return render(request, "results/significance.html", context)


def by_tag(request: Request, study_id: int) -> HttpResponse:
    scope = replace(scope_for(request, study_id), topic=None)
    if not scope.comparison:
        return _needs_more(request, scope)
    tags = list(scope.study_state.tags)
    if file := table_file(request, scope, {"tags": ByTag(scope, tags).listing}):
        return file
    page = page_of(request, tags, TAGS_A_PAGE)
    context = {"page": page, "by_tag": ByTag(scope, list(page))}
    return render(request, "results/tags.html", sentences.told(scope) | context)


def over_time(request: Request, study_id: int) -> HttpResponse:
    scope = replace(scope_for(request, study_id), topic=None)
    trend = Trend.of(scope)
    if trend and (file := table_file(request, scope, {"over-time": trend.listing})):
        return file
    context = {"trend": trend, "sentence": trend and trend.sentence()}
    return render(request, "results/over_time.html", sentences.told(scope) | context)


def across_studies(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    scope = Scope(scope.study_state, scope.measure, revision=scope.revision)
    if not scope.comparison:
        return _needs_more(request, scope)
    related = list(across.related_studies(request.user, scope))
    ticked = whole_numbers(request.GET.getlist("with"))
    chosen = [study for study in related if study.pk in ticked] if "chosen" in request.GET else related[:5]
    if len(chosen) >= across.MOST_STUDIES:
        raise InputError(f"At most {across.MOST_STUDIES} studies can be compared at once.")
    others = [Scope(study_state_of(study), scope.measure) for study in chosen]
    unlike = [one for one in others if bool(one.study_state.statement) != bool(scope.study_state.statement)]
    compared = across.Across.of([scope, *(one for one in others if one not in unlike)])
    unscored = [one for one in others if not (one.comparison or one in unlike)]
    reasons = {
        "Scores on residual pictures cannot be set beside ordinary ones, so these are left out": unlike,
        "Without scores yet, so left out": unscored,
    }
    left_out = [
        f"{why}: {some([one.study for one in scopes], 12)}." for why, scopes in reasons.items() if scopes
    ]
    context = scope.context() | {"related": related, "chosen": chosen, "notices": left_out}
    if len(compared.scopes) < 2 or not compared.runs:
        return render(request, "results/across.html", context)
    notices = [*left_out, *compared.caveats()]
    files = {"studies": compared.listing, "conditions": compared.conditions}
    file = download(request, "", lambda: notices, files)
    return file or render(request, "results/across.html", context | {"across": compared, "notices": notices})


def report(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    name = f"{scope.study_state.file_name}.html"
    return HttpResponse(write_report(scope), headers=attachment(name, "text/html"))
