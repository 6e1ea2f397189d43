import json

from django.contrib import messages
from django.db.models import Count, Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from judging.regions import concord, drawing, overlays, shapes, truth
from judging.regions.board import board_of
from judging.regions.forms import AuditForm
from judging.regions.layout import layout_of
from judging.regions.models import Drawing
from judging.regions.views import image_in, live_context, region_study
from retrieval.collections.models import Image
from retrieval.web import Request, back, cleaned, page_of, whole_numbers
from retrieval.wording import counted


def overview(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    context, board = live_context(request, study), board_of(study)
    run, protocol = context["lens"].run, context["lens"].protocol
    pairs = board.remember(("pairs", protocol), lambda: concord.pairs(board, protocol))
    page = page_of(request, concord.least_agreed(pairs), 24)
    images = Image.objects.in_bulk([image_id for image_id, _ in page])
    open_audits = study.sheets.exclude(audits=None).aggregate(left=Count("pk", filter=Q(finished=None)))
    context |= {
        "authors": board.remember(("authors", run, protocol), lambda: concord.authors(board, run, protocol)),
        "shared": len(concord.shared_images(board)),
        "pairs": pairs,
        "audits": board.remember(("audits", protocol), lambda: concord.audits(board, protocol)),
        "audits_left": open_audits["left"],
        "page": page,
        "disputed": [(images[image_id], agreement) for image_id, agreement in page],
        "form": AuditForm(study),
    }
    return render(request, "regions/whose.html", context)


def image_page(request: Request, study_id: int, image_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    image = image_in(study, image_id)
    layout = layout_of(study, study.images.filter(pk=image_id))
    history = Prefetch("drawings", Drawing.objects.defer("shapes").order_by("-pk"))
    sheets = study.sheets.filter(image=image).exclude(drawing=None).order_by("pk")
    counting = truth.finished_sheets(study).filter(image=image).first()
    (version,) = whole_numbers([request.GET.get("drawing", "0")])
    earlier = Drawing.objects.filter(sheet__in=sheets, pk=version).first()
    panels = []
    for sheet in sheets.select_related("assessor", "drawing").prefetch_related(history):
        shown = earlier if earlier and earlier.sheet_id == sheet.pk else sheet.drawing
        assert shown
        drawn = overlays.plain(layout.catalogue, layout.place(shapes.to_regions([(image_id, shown.shapes)])))
        scene = json.dumps(overlays.scene(image_id, layout.catalogue.images[0], "large", drawn))
        panels.append({"sheet": sheet, "shown": shown, "regions": len(drawn), "scene": scene})
    context = {"study": study, "image": image, "panels": panels, "counting": counting}
    return render(request, "regions/outlines.html", context)


@require_POST
def choose(request: Request, study_id: int, image_id: int | None = None) -> HttpResponse:
    study = region_study(request, study_id)
    author = request.POST.get("author", "")
    count = truth.choose(study, author, None if image_id is None else image_in(study, image_id))
    messages.success(request, f"The outlines of {author} now count on {counted(count, 'image')}.")
    return back(request)


@require_POST
def draw_on(request: Request, study_id: int, image_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    image = image_in(study, image_id)
    original = study.sheets.filter(image=image, pk__in=whole_numbers(request.POST.getlist("copy"))).first()
    return redirect(drawing.open_beside_others(study, image, request.user, original))


@require_POST
def audit(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    given = cleaned(AuditForm(study, request.POST))
    count = truth.start_audit(study, **given)
    messages.success(
        request, f"The queue of {given['auditor']} has a random sample of {count:,} to draw again."
    )
    return back(request)
