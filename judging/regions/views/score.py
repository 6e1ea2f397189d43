from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.web import Request, back, cleaned
from cbir_common.wording import counted
from judging.evaluation.regions import suppression
from judging.regions import figures, measuring, runs
from judging.regions.forms import ScaleForm, SuppressForm
from judging.regions.models import Measurement
from judging.regions.region_sets import region_set_of
from judging.regions.results import result_of
from judging.regions.views import live_context, region_study
from judging.results.listings import attachment

RUNS_COMPARED = 12
SUPPRESSION_LEVELS = [level / 10 for level in range(1, 11)]


def scores(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    context, region_set = live_context(request, study), region_set_of(study)
    lens = context["lens"]
    context |= {"outlined": len(region_set.counting(lens.author)), "images": study.images.count()}
    if lens.run and context["outlined"]:
        results = [
            result_of(region_set, run, lens) for run in dict.fromkeys([*lens.runs[-RUNS_COMPARED:], lens.run])
        ]
        result = result_of(region_set, lens.run, lens)
        context |= {
            "result": result,
            "caveat": region_set.caveat(lens.author),
            "results": results,
            "ranked": sorted(results, key=lambda each: -(each.scores.summary["AP"] or 0)),
            "by_threshold": figures.ap_by_threshold(results),
            "curves": figures.precision_recall(results),
            "class_curves": figures.precision_recall_by_class(result),
        }
    return render(request, "regions/score.html", context)


def suppress(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    context, region_set = live_context(request, study), region_set_of(study)
    lens = context["lens"]
    if request.method == "POST" and lens.run:
        threshold = cleaned(SuppressForm(request.POST))["threshold"]
        runs.queue_suppression(lens.run, threshold, lens.protocol.masks, request.user)
        return redirect("regions-runs", study_id)
    if lens.run and region_set.counting(lens.author):
        comparison = region_set.comparison(lens.run, lens.protocol, lens.author)
        effects = region_set.remember(
            ("suppression", lens.run.pk, lens.protocol, lens.confidence, lens.author),
            lambda: suppression.effects(comparison, SUPPRESSION_LEVELS, lens.confidence),
        )
        context |= {
            "effects": effects,
            "figure": figures.suppression(effects),
            "caveat": region_set.caveat(lens.author),
        }
    return render(request, "regions/suppress.html", context | {"form": SuppressForm()})


def measure(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    context, region_set = live_context(request, study), region_set_of(study)
    lens = context["lens"]
    if request.method == "POST" and lens.run:
        measuring.queue_measuring(lens.run, lens.confidence, request.user)
        return back(request)
    if measured := Measurement.objects.filter(run=lens.run).first():
        stale = measured.stamp != region_set.stamp or measured.confidence != lens.confidence
        context |= {"measured": measured, "stale": stale, "totals": measuring.totals(measured.rows)}
    context |= {
        "outlined": len(region_set.counting()),
        "ignored": int(region_set.truth().ignored.sum()),
        "scales": study.scales.values("per_pixel", "unit")
        .annotate(images=Count("*"))
        .order_by("-images")[:8],
        "form": ScaleForm(),
    }
    return render(request, "regions/measure.html", context)


def measurements(request: Request, study_id: int, run_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    table = measuring.per_image(
        get_object_or_404(Measurement, run__study=study, run=run_id), region_set_of(study)
    )
    return HttpResponse(table.csv(), headers=attachment("measurements.csv", "text/csv"))


@require_POST
def set_scale(request: Request, study_id: int) -> HttpResponse:
    count = measuring.set_scale(region_study(request, study_id), **cleaned(ScaleForm(request.POST)))
    messages.success(request, f"The scale of {counted(count, 'picture')} is changed.")
    return back(request)
