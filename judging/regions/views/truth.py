import json

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.web import Request, back, cleaned, whole_numbers
from cbir_common.wording import counted
from judging.regions import agreement as authors_agreement
from judging.regions import overlays, shapes, truth, versions
from judging.regions.forms import AuditForm
from judging.regions.layout import layout_of
from judging.regions.models import Drawing
from judging.regions.region_sets import region_set_of
from judging.regions.views import image_in, live_context, region_study
from judging.regions.views.paging import sorted_page
from judging.studies.models import Study
from retrieval.collections.models import Image


def overview(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    context, region_set = live_context(request, study), region_set_of(study)
    run, protocol = context["lens"].run, context["lens"].protocol
    pairs = region_set.remember(("pairs", protocol), lambda: authors_agreement.pairs(region_set, protocol))
    page = sorted_page(request, authors_agreement.least_agreed(pairs), authors_agreement.by_agreement, 24)
    images = Image.objects.in_bulk([image_id for image_id, _ in page])
    context |= {
        "authors": region_set.remember(
            ("authors", run, protocol), lambda: authors_agreement.authors(region_set, run, protocol)
        ),
        "shared": len(authors_agreement.shared_images(region_set)),
        "pairs": pairs,
        "audits": region_set.remember(
            ("audits", protocol), lambda: authors_agreement.audits(region_set, protocol)
        ),
        "audits_left": truth.open_audits(study).count(),
        "page": page,
        "disputed": [(images[image_id], agreement) for image_id, agreement in page],
        "form": AuditForm(study),
    }
    return render(request, "regions/whose.html", context)


def image_page(request: Request, study_id: int, image_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    image = image_in(study, image_id)
    if request.method == "POST":
        versions.restore(_version(study, image, request.POST.get("restore", "")), request.user)
        messages.success(request, "That version is the latest again. The others are still under History.")
        return redirect("regions-truth-image", study_id, image_id)
    layout = layout_of(study, study.images.filter(pk=image_id))
    sheets = study.sheets.filter(image=image).exclude(drawing=None).order_by("pk")
    counting = truth.finished_sheets(study).filter(image=image).first()
    asked = _version(study, image, request.GET["drawing"]) if "drawing" in request.GET else None
    panels, set_aside = [], study.set_aside
    for sheet in sheets.select_related("assessor", "drawing"):
        shown = asked if asked and asked.sheet_id == sheet.pk else sheet.drawing
        assert shown
        drawn = overlays.plain(layout.catalogue, layout.place(shapes.to_regions([(image_id, shown.shapes)])))
        panels.append(
            {
                "sheet": sheet,
                "shown": shown,
                "regions": len(drawn),
                "scene": json.dumps(overlays.scene(image_id, layout.catalogue.images[0], "large", drawn)),
                "history": versions.history(sheet),
                "restorable": versions.can_restore(sheet, request.user),
                "set_aside": (sheet.assessor_id or sheet.origin) in set_aside,
            }
        )
    context = {"study": study, "image": image, "panels": panels, "counting": counting}
    return render(request, "regions/outlines.html", context)


def _version(study: Study, image: Image, number: str) -> Drawing:
    return get_object_or_404(Drawing, sheet__study=study, sheet__image=image, pk=whole_numbers([number])[0])


@require_POST
def choose(request: Request, study_id: int, image_id: int | None = None) -> HttpResponse:
    study = region_study(request, study_id)
    author = request.POST.get("author", "")
    count = truth.choose(study, author, None if image_id is None else image_in(study, image_id))
    messages.success(request, f"The outlines of {author} now count on {counted(count, 'picture')}.")
    return back(request)


@require_POST
def draw_on(request: Request, study_id: int, image_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    image = image_in(study, image_id)
    original = _version(study, image, request.POST["copy"]) if "copy" in request.POST else None
    return redirect(versions.open_beside_others(study, image, request.user, original))


@require_POST
def audit(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    given = cleaned(AuditForm(study, request.POST))
    count = truth.start_audit(study, **given)
    messages.success(
        request, f"The queue of {given['auditor']} has a random sample of {count:,} to draw again."
    )
    return back(request)
