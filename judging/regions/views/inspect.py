from operator import attrgetter
from typing import Any, NamedTuple

from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from cbir_common.web import Request
from judging.evaluation.regions.matching import Comparison, Matching, Outcome
from judging.evaluation.regions.scores import Tally, tallies
from judging.regions import overlays, truth
from judging.regions.forms import Lens, lens_of
from judging.regions.region_sets import RegionSet, compare_image, region_set_of
from judging.regions.views import image_in, live_context, region_study
from judging.regions.views.paging import sorted_page
from judging.studies.models import Study
from retrieval.collections.models import Image

Matched = tuple[Comparison, Matching]

PAGE = 48
CLOSE_UPS = 36
GALLERIES = {
    "misses": Outcome.MISS,
    "false-alarms": Outcome.FALSE_ALARM,
    "duplicates": Outcome.DUPLICATE,
    "hits": Outcome.HIT,
    "ignored": Outcome.IGNORED,
}


class Listed(NamedTuple):
    place: int
    name: str
    pk: int
    tally: Tally | None


def gallery(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    context, region_set = live_context(request, study), region_set_of(study)
    lens, show = context["lens"], request.GET.get("show", "")
    if show and show not in GALLERIES:
        raise Http404
    context |= {"show": show if lens.run else "", "classes": study.topics.all()}
    if matched := _matched_run(region_set, lens):
        context |= _outcomes(request, region_set, matched, GALLERIES.get(show))
    if not context["show"]:
        page = sorted_page(
            request, _worst_first(region_set, lens, matched), attrgetter("place", "name"), PAGE
        )
        images, outlined = study.images.in_bulk([each.pk for each in page]), region_set.counting(lens.author)
        context |= {"page": page, "images": [(images[pk], pk in outlined, tally) for _, _, pk, tally in page]}
    return render(request, "regions/look.html", context)


def _matched(comparison: Comparison, lens: Lens) -> Matching:
    return comparison.match(lens.protocol.threshold, comparison.detections.score >= lens.confidence)


def _matched_run(region_set: RegionSet, lens: Lens) -> Matched | None:
    if not lens.run:
        return None
    comparison = region_set.comparison(lens.run, lens.protocol, lens.author)
    return comparison, _matched(comparison, lens)


def _worst_first(region_set: RegionSet, lens: Lens, matched: Matched | None) -> list[Listed]:
    """Every image: the most errors first, those with no truth last, and otherwise by name."""
    names = region_set.study.images.values_list("pk", "name")
    if not matched:
        return sorted(Listed(0, name, pk, None) for pk, name in names)
    outlined = region_set.counting(lens.author)
    _, counted = tallies(*matched, by_image=True)
    by_image = dict(zip(region_set.layout.image_ids, counted, strict=True))
    return sorted(
        Listed(-int(by_image[pk].errors) if pk in outlined else 1, name, pk, by_image.get(pk))
        for pk, name in names
    )


def _outcomes(
    request: Request, region_set: RegionSet, matched: Matched, outcome: Outcome | None
) -> dict[str, Any]:
    category = {str(pk): at for at, pk in enumerate(region_set.layout.topic_ids)}.get(
        request.GET.get("class", "")
    )
    rows = {name: overlays.gallery_rows(*matched, each, category) for name, each in GALLERIES.items()}
    context: dict[str, Any] = {
        "galleries": [(name, name.replace("-", " "), len(rows[name])) for name in rows]
    }
    if outcome is None:
        return context
    page = sorted_page(
        request, *overlays.worst_first(region_set, *matched, outcome, rows[request.GET["show"]]), CLOSE_UPS
    )
    return context | {
        "page": page,
        "tiles": [overlays.gallery_tile(region_set, *matched, outcome, row) for row in page],
    }


def _step(request: Request, study: Study, image: Image, lens: Lens) -> HttpResponse:
    """To the image's neighbour in the gallery. It is found on demand, as that takes the whole study."""
    region_set = region_set_of(study)
    order, query = (
        [each.pk for each in _worst_first(region_set, lens, _matched_run(region_set, lens))],
        request.GET.copy(),
    )
    place = order.index(image.pk) + (1 if query.pop("step") == ["next"] else -1)
    if 0 <= place < len(order):
        return redirect(reverse("regions-look-image", args=[study.pk, order[place]], query=query))
    return redirect(reverse("regions-look", args=[study.pk], query=query))


def image_page(request: Request, study_id: int, image_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    image, lens = image_in(study, image_id), lens_of(study, request.GET)
    if "step" in request.GET:
        return _step(request, study, image, lens)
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
    }
    return render(request, "regions/image.html", context)


def image_outcomes(request: Request, study_id: int, image_id: int) -> HttpResponse:
    """What the sliders ask for, so that a page and a score can never disagree about a match."""
    study = region_study(request, study_id)
    image, lens = image_in(study, image_id), lens_of(study, request.GET)
    comparison = compare_image(study, image, lens.run, lens.protocol, lens.author)
    objects, found = _matched(comparison, lens)
    return JsonResponse(
        {"truth": overlays.verdicts(objects), "detections": overlays.verdicts(found), "caption": lens.caption}
    )
