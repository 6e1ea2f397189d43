"""The one adapter around hotcoco: mask arithmetic and the COCO protocol's accumulation.

Everything that reaches it has been validated and numbered from 1, because COCO libraries misread an id
of 0, a repeated id and an empty list of detections.
"""

from collections.abc import Sequence
from typing import Any, cast

import hotcoco
import numpy as np

from judging.evaluation.regions.data import Catalogue, Flags, Floats, Regions, Rle

# hotcoco's stubs ask for plain dicts, which a TypedDict is not to a type checker.
_masks: Any = hotcoco.mask
# An object outside every size range is ignored, yet matched like any other: just what "difficult" means.
_BEYOND_EVERY_SIZE = 1e15


def _as_text(rle: dict[str, Any]) -> Rle:
    height, width = rle["size"]
    return {"size": (height, width), "counts": rle["counts"].decode()}


def rasterise(polygons: Sequence[Sequence[float]], height: int, width: int) -> Rle:
    parts = [_masks.fr_poly(polygon, height, width) for polygon in polygons]
    return _as_text(parts[0]) if len(parts) == 1 else union(parts)


def union(masks: Sequence[Rle]) -> Rle:
    return _as_text(_masks.merge(list(masks)))


def intersection(masks: Sequence[Rle]) -> Rle:
    return _as_text(_masks.merge(list(masks), intersect=True))


def decode(mask: Rle) -> Flags:
    return _masks.decode(mask).view(bool)


def areas(masks: Sequence[Rle]) -> Floats:
    """Raises ValueError if some run lengths are malformed or overflow their picture."""
    return np.array(_masks.area(list(masks)), float)


def stops_short(mask: Rle) -> bool:
    """The library takes run lengths that end early, but those would also fit a picture one pixel smaller."""
    height, width = mask["size"]
    try:
        _masks.area({"size": (height * width - 1, 1), "counts": mask["counts"]})
    except (ValueError, TypeError, OverflowError):
        return False
    return True


def boxes(masks: Sequence[Rle]) -> Floats:
    return _masks.to_bbox(list(masks)).reshape(-1, 4)


def iou(first: np.ndarray, second: np.ndarray, crowd: Flags) -> Floats:
    """Of (n, 4) boxes or of arrays of masks. Against a crowd, it is the share of `first` that is covered."""
    if first.dtype == object:
        return _masks.iou(first.tolist(), second.tolist(), crowd)
    return _masks.bbox_iou(first, second, crowd)


def accumulate(
    catalogue: Catalogue,
    truth: Regions,
    detections: Regions,
    masks: bool,
    thresholds: Sequence[float],
    limits: Sequence[int],
) -> tuple[Floats, Floats]:
    """Precision (threshold, recall level, class, size, limit), and recall without the second axis.

    Sizes are all, small, medium and large. A class with no objects of a size is NaN there.
    """
    images = [
        {"id": number, "width": image.width, "height": image.height}
        for number, image in enumerate(catalogue.images, 1)
    ]
    classes = [{"id": number, "name": str(number)} for number in range(1, len(catalogue.classes) + 1)]
    known = hotcoco.COCO.from_arrays(
        images,
        classes,
        truth.image + 1,
        truth.category + 1,
        truth.box,
        area=np.where(truth.difficult, _BEYOND_EVERY_SIZE, truth.area),
        iscrowd=truth.crowd,
        segmentation=truth.mask.tolist() if masks else None,
    )
    found = known.load_res(
        np.column_stack([detections.image + 1, detections.box, detections.score, detections.category + 1]),
        segmentation=detections.mask.tolist() if masks else None,
    )
    found.update_anns(ids=np.arange(1, len(detections) + 1), area=detections.area)
    evaluation = hotcoco.COCOeval(known, found, "segm" if masks else "bbox")
    evaluation.params.iou_thrs = list(thresholds)
    evaluation.params.max_dets = list(limits)
    evaluation.evaluate()
    evaluation.accumulate()
    tables = cast(dict[str, Floats], evaluation.eval)
    precision, recall = (np.where(tables[key] < 0, np.nan, tables[key]) for key in ("precision", "recall"))
    return precision, recall
