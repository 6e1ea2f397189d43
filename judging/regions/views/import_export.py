from io import BytesIO

from django.http import FileResponse, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from cbir_common.web import Request, cleaned
from judging.regions import detection, exporting
from judging.regions.forms import CONFIDENCE, DetectForm, ExportForm
from judging.regions.views import region_study
from judging.studies.revisions import study_revision
from retrieval.engine.descriptors import neural


def run_list(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    if request.method == "POST":
        detection.queue_detection(study, **cleaned(DetectForm(request.POST)), user=request.user)
        return redirect("regions-runs", study_id)
    context = {
        "study": study,
        "revision": study_revision(study),
        "runs": study.runs.select_related("job").defer("job__params").order_by("-pk"),
        "form": DetectForm(),
        "missing": neural.missing(),
    }
    return render(request, "regions/runs.html", context)


def files_page(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    context = {"study": study, "revision": study_revision(study), "export_form": ExportForm(study)}
    return render(request, "regions/files.html", context)


def export(request: Request, study_id: int) -> HttpResponseBase:
    study = region_study(request, study_id)
    given = cleaned(ExportForm(study, request.GET))
    side, _, key = given["source"].partition(":")
    if side == "run":
        confidence = CONFIDENCE if given["confidence"] is None else given["confidence"]
        name, content = exporting.export_run(
            study.runs.get(pk=key), given["format"], confidence, given["everywhere"]
        )
    else:
        name, content = exporting.export_truth(study, given["format"], key)
    return FileResponse(BytesIO(content), as_attachment=True, filename=name)
