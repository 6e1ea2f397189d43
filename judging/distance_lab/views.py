from django.http import HttpResponse
from django.shortcuts import redirect, render

from cbir_common.web import Request
from judging.distance_lab import services
from judging.studies import access
from judging.studies.revisions import study_revision
from retrieval.distance_lab import figures, page


def lab_page(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if request.method == "POST":
        chosen = page.Chosen.read(request.POST)
        services.compare_tolerances(study, chosen.setting, chosen.tolerances, request.user)
        return redirect(request.path + chosen.full_link)
    revision, chosen = study_revision(study), page.Chosen.read(request.GET)
    fits = chosen.setting.fits(study.collection)
    judged = services.judged_quality(study, chosen.setting, fits) if fits else None
    context = page.context(study.collection, chosen, fits, judged.harmless if judged else fits)
    if judged:
        context["rows"] = judged.by_fit.items()
        if recommended := context.get("recommended"):
            context["recommended_scores"] = judged.by_fit[recommended]
        series = {
            "Short cut": [one.map for one in judged.by_fit.values()],
            "Full search": [judged.scan.map] * len(fits),
        }
        context["charts"]["map"] = figures.across_tolerances(fits, series, "MAP")
    return render(
        request, "distances/study.html", context | {"study": study, "revision": revision, "judged": judged}
    )
