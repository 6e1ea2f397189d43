import json
from typing import Any

from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import render

from judging.evaluation.regions.matching import Outcome
from judging.evaluation.regions.scores import tallies
from judging.regions import overlays, truth
from judging.regions.board import Board, board_of, compare_image
from judging.regions.forms import Lens, lens_of
from judging.regions.views import image_in, live_context, region_study
from retrieval.web import Request, page_of

GALLERIES = {
    "misses": Outcome.MISS,
    "false-alarms": Outcome.FALSE_ALARM,
    "duplicates": Outcome.DUPLICATE,
    "hits": Outcome.HIT,
    "ignored": Outcome.IGNORED,
}


def gallery(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    context, board = live_context(request, study), board_of(study)
    lens, show = context["lens"], request.GET.get("show", "")
    if show and show not in GALLERIES:
        raise Http404
    context |= {"show": show if lens.run else "", "classes": study.topics.all()}
    if lens.run:
        context |= _outcomes(request, board, lens, GALLERIES.get(show))
    if not context["show"]:
        page = page_of(request, study.images.order_by("name"), 48)
        outlined, by_image = board.counting(lens.author), context.get("by_image", {})
        context |= {
            "page": page,
            "images": [(each, each.pk in outlined, by_image.get(each.pk)) for each in page],
        }
    return render(request, "regions/look.html", context)


def _outcomes(request: Request, board: Board, lens: Lens, outcome: Outcome | None) -> dict[str, Any]:
    assert lens.run
    comparison = board.comparison(lens.run, lens.protocol, lens.author)
    matching = comparison.match(lens.protocol.threshold, comparison.detections.score >= lens.confidence)
    category = {str(pk): at for at, pk in enumerate(board.layout.topic_ids)}.get(request.GET.get("class", ""))
    rows = {
        name: overlays.gallery_rows(comparison, matching, each, category) for name, each in GALLERIES.items()
    }
    context: dict[str, Any] = {
        "galleries": [(name, name.replace("-", " "), len(rows[name])) for name in rows]
    }
    if outcome is None:
        _, by_image = tallies(comparison, matching, by_image=True)
        return context | {"by_image": dict(zip(board.layout.image_ids, by_image, strict=True))}
    page = page_of(request, rows[request.GET["show"]].tolist(), 36)
    tiles = [overlays.gallery_tile(board, comparison, matching, outcome, row) for row in page]
    return context | {"page": page, "tiles": [tile | {"json": json.dumps(tile["scene"])} for tile in tiles]}


def image_page(request: Request, study_id: int, image_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    image, lens = image_in(study, image_id), lens_of(study, request.GET)
    comparison = compare_image(study, image, lens.run, lens.protocol, lens.author)
    catalogue, scores = comparison.catalogue, comparison.detections.score
    outlined = lens.protocol.masks or not lens.run
    scene = overlays.scene(image.pk, catalogue.images[0], "full") | {
        "truth": overlays.plain(catalogue, comparison.truth, outlined),
        "detections": overlays.plain(catalogue, comparison.detections, outlined),
    }
    context = {
        "study": study,
        "lens": lens,
        "image": image,
        "scene": scene,
        "outcomes": [outcome.label for outcome in Outcome if outcome != Outcome.IGNORED],
        "outline": truth.counting(truth.outlines_of(study, image), lens.author).get(image.pk),
        "least": float(scores.min(initial=0) // 1),
        "most": float(scores.max(initial=1)),
        "previous": study.images.filter(name__lt=image.name).order_by("-name").first(),
        "next": study.images.filter(name__gt=image.name).order_by("name").first(),
    }
    return render(request, "regions/image.html", context)


def image_outcomes(request: Request, study_id: int, image_id: int) -> HttpResponse:
    """What the sliders ask for, so that a page and a score can never disagree about a match."""
    study = region_study(request, study_id)
    image, lens = image_in(study, image_id), lens_of(study, request.GET)
    comparison = compare_image(study, image, lens.run, lens.protocol, lens.author)
    objects, found = comparison.match(lens.protocol.threshold, comparison.detections.score >= lens.confidence)
    return JsonResponse(
        {"truth": overlays.verdicts(objects), "detections": overlays.verdicts(found), "caption": lens.caption}
    )
