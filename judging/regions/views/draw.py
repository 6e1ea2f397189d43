"""The assessor's pages. Nothing here may tell an image's name or id, a run's regions, or a colleague's."""

import uuid

import msgspec
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from cbir_common.web import Request, cleaned, json_body, page_of, whole_numbers
from judging.judgments import marks
from judging.regions import drawing, queue, shapes, versions
from judging.regions.forms import SkipForm
from judging.regions.models import Sheet
from judging.regions.views import region_study
from judging.studies import access
from judging.studies.models import Role
from retrieval.collections import pictures


def _own_sheet(request: Request, token: uuid.UUID) -> Sheet:
    sheets = Sheet.objects.filter(assessor=request.user).select_related("study", "image__blob")
    sheet = get_object_or_404(sheets, token=token)
    access.require(request.user, sheet.study_id, Role.ASSESSOR)
    return sheet


def overview(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id, Role.ASSESSOR)
    context = {
        "study": study,
        "progress": queue.progress(study, request.user),
        "page": page_of(request, queue.sheets_of(study, request.user).order_by("-pk"), 48),
        "set_aside": request.user.pk in study.set_aside,
        "researcher": access.role_in(request.user, study_id) != Role.ASSESSOR,
    }
    return render(request, "regions/draw.html", context)


@require_POST
def next_sheet(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id, Role.ASSESSOR)
    sheet = queue.next_sheet(study, request.user, cleaned(SkipForm(request.POST))["skip"])
    return redirect(sheet) if sheet else redirect("regions-draw", study_id)


@ensure_csrf_cookie
def editor(request: Request, token: uuid.UUID) -> HttpResponse:
    sheet = _own_sheet(request, token)
    blob = pictures.picture_of(sheet.image)
    picture = {"url": reverse("regions-sheet-file", args=[token, "full"])}
    context = {
        "study": sheet.study,
        "sheet": sheet,
        "set_aside": request.user.pk in sheet.study.set_aside,
        "history": versions.history(sheet),
        "classes": sheet.study.topics.all(),
        "progress": queue.progress(sheet.study, request.user),
        "picture": picture | {"width": blob.width, "height": blob.height},
    }
    return render(request, "regions/editor.html", context)


def picture_file(request: Request, token: uuid.UUID, size: str) -> HttpResponse:
    image = _own_sheet(request, token).image
    return pictures.respond(image.blob_id, image.problem, size)


@never_cache
def drawings(request: Request, token: uuid.UUID) -> HttpResponse:
    """The latest drawing, or the `version` asked for, or by POST the outbox's new ones."""
    sheet = _own_sheet(request, token)
    if request.method == "POST":
        refused = drawing.record(sheet, marks.posted(request, drawing.read_save))
        latest = sheet.latest and sheet.latest.key.hex
        return JsonResponse({"refused": {key.hex: why for key, why in refused.items()}, "latest": latest})
    asked = whole_numbers(request.GET.getlist("version"))
    if not (shown := get_object_or_404(sheet.drawings, pk=asked[0]) if asked else sheet.latest):
        return JsonResponse({"key": None, "shapes": [], "done": False})
    drawn = msgspec.to_builtins(shapes.unpack(shown.shapes))
    return JsonResponse({"key": shown.key.hex, "shapes": drawn, "done": shown.done})


@require_POST
def box_to_mask(request: Request, token: uuid.UUID) -> HttpResponse:
    sheet = _own_sheet(request, token)
    return JsonResponse(msgspec.to_builtins(drawing.propose_mask(sheet, json_body(request))))
