"""Regions with their outcomes, as the pages draw them over a picture."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from django.urls import reverse

from judging.evaluation.regions.data import Catalogue, Ints, Picture, Regions
from judging.evaluation.regions.matching import Comparison, Matching, Outcome, Verdicts
from judging.regions.region_sets import RegionSet

Overlay = dict[str, Any]

OF_TRUTH = (Outcome.MISS, Outcome.IGNORED)
SAMPLES = 6


def scene(image_id: int, picture: Picture, size: str, shapes: Sequence[Overlay] = ()) -> Overlay:
    url = reverse("image-file", args=[image_id, size])
    return {"url": url, "width": picture.width, "height": picture.height, "shapes": list(shapes)}


def plain(catalogue: Catalogue, regions: Regions, masks: bool = True) -> list[Overlay]:
    """Without `masks` only boxes are drawn, so that what is seen is what an IoU of boxes was taken on."""
    return [
        {
            "box": region.box,
            "mask": region.mask if masks else None,
            "name": catalogue.classes[region.category].name,
            "position": region.category,
            "score": region.score,
            "flag": "crowd" if region.crowd else "difficult" if region.difficult else "",
        }
        for region in regions
    ]


def verdicts(side: Verdicts) -> list[Overlay]:
    pairs = zip(side.outcome.tolist(), side.iou.tolist(), strict=True)
    return [{"outcome": Outcome(outcome).label, "iou": iou} for outcome, iou in pairs]


def _side(comparison: Comparison, matching: Matching, outcome: Outcome) -> tuple[Regions, Verdicts]:
    if outcome in OF_TRUTH:
        return comparison.truth, matching.objects
    return comparison.detections, matching.detections


def gallery_rows(comparison: Comparison, matching: Matching, outcome: Outcome, category: int | None) -> Ints:
    regions, side = _side(comparison, matching, outcome)
    return np.flatnonzero((side.outcome == outcome) & (category is None or regions.category == category))


def worst_first(
    region_set: RegionSet, comparison: Comparison, matching: Matching, outcome: Outcome, rows: Ints
) -> tuple[list[int], Callable[[int], tuple[float, ...]]]:
    """Large objects missed, confident detections wrong, hits that barely overlap.

    Returns the rows in that order, and their key, which a change to another image leaves as it is.
    """
    regions, side = _side(comparison, matching, outcome)
    badness = regions.area if outcome in OF_TRUTH else -side.iou if outcome == Outcome.HIT else regions.score
    _, firsts, image = np.unique(regions.image, return_index=True, return_inverse=True)
    image_ids = np.array(region_set.layout.image_ids)[regions.image]
    keys = np.column_stack([-badness, image_ids, np.arange(len(regions)) - firsts[image]])
    return rows[np.lexsort(keys[rows].T[::-1])].tolist(), lambda row: tuple(keys[row].tolist())


def gallery_tile(
    region_set: RegionSet, comparison: Comparison, matching: Matching, outcome: Outcome, row: int
) -> Overlay:
    """One region, with the counterpart that gave it its IoU."""
    pairs = comparison.pairs
    sides = [
        ("truth", comparison.truth, matching.objects, pairs.object),
        ("detection", comparison.detections, matching.detections, pairs.detection),
    ]
    own, other = sides if outcome in OF_TRUTH else sides[::-1]
    partner = other[3][(own[3] == row) & (pairs.iou == own[2].iou[row])][:1]
    shapes = []
    for (name, regions, side, _), rows in ((own, np.array([row])), (other, partner)):
        told = verdicts(Verdicts(side.outcome[rows], side.iou[rows]))
        drawn = plain(comparison.catalogue, regions[rows], comparison.protocol.masks)
        shapes += [shape | verdict | {"side": name} for shape, verdict in zip(drawn, told, strict=True)]
    image = own[1].image[row]
    image_id, picture = region_set.layout.image_ids[image], comparison.catalogue.images[image]
    drawing = scene(image_id, picture, "large", shapes)
    return {"image_id": image_id, "name": picture.name, "scene": drawing, "json": json.dumps(drawing)}


def samples(region_set: RegionSet, comparison: Comparison, matching: Matching) -> list[Overlay]:
    """A few close-ups: the worst of each kind of error, and the best hits in the room that is left."""

    def in_order(outcome: Outcome) -> list[tuple[Outcome, int]]:
        rows = gallery_rows(comparison, matching, outcome, None)
        return [(outcome, row) for row in worst_first(region_set, comparison, matching, outcome, rows)[0]]

    errors = [
        *in_order(Outcome.MISS)[:2],
        *in_order(Outcome.FALSE_ALARM)[:2],
        *in_order(Outcome.DUPLICATE)[:1],
    ]
    hits = in_order(Outcome.HIT)[::-1][: SAMPLES - len(errors)]
    return [gallery_tile(region_set, comparison, matching, *one) for one in hits + errors]
