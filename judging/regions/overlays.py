"""Regions with their outcomes, as the pages draw them over a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.urls import reverse

from judging.evaluation.regions.data import Catalogue, Picture, Regions
from judging.evaluation.regions.matching import Comparison, Matching, Outcome, Verdicts
from judging.regions.board import Board

Overlay = dict[str, Any]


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


def gallery_rows(
    comparison: Comparison, matching: Matching, outcome: Outcome, category: int | None
) -> np.ndarray:
    """The worst first: large objects missed, confident detections wrong, hits that barely overlap."""
    of_truth = outcome in (Outcome.MISS, Outcome.IGNORED)
    regions, side = (
        (comparison.truth, matching.objects) if of_truth else (comparison.detections, matching.detections)
    )
    rows = np.flatnonzero((side.outcome == outcome) & (category is None or regions.category == category))
    badness = regions.area if of_truth else -side.iou if outcome == Outcome.HIT else regions.score
    return rows[np.argsort(-badness[rows], kind="stable")]


def gallery_tile(
    board: Board, comparison: Comparison, matching: Matching, outcome: Outcome, row: int
) -> Overlay:
    """One region, with the counterpart that gave it its IoU."""
    pairs = comparison.pairs
    sides = [
        ("truth", comparison.truth, matching.objects, pairs.object),
        ("detection", comparison.detections, matching.detections, pairs.detection),
    ]
    own, other = sides if outcome in (Outcome.MISS, Outcome.IGNORED) else sides[::-1]
    partner = other[3][(own[3] == row) & (pairs.iou == own[2].iou[row])][:1]
    shapes = []
    for (name, regions, side, _), rows in ((own, np.array([row])), (other, partner)):
        told = verdicts(Verdicts(side.outcome[rows], side.iou[rows]))
        drawn = plain(comparison.catalogue, regions[rows], comparison.protocol.masks)
        shapes += [shape | verdict | {"side": name} for shape, verdict in zip(drawn, told, strict=True)]
    image = own[1].image[row]
    image_id, picture = board.layout.image_ids[image], comparison.catalogue.images[image]
    return {"image_id": image_id, "name": picture.name, "scene": scene(image_id, picture, "large", shapes)}
