"""Overlap of whole classes, pixel by pixel, whatever the instances."""

from dataclasses import replace

import numpy as np

from judging.evaluation.regions import library, masks
from judging.evaluation.regions.data import Catalogue, Floats, Regions, Rle


def class_iou(catalogue: Catalogue, truth: Regions, detections: Regions) -> Floats:
    """Per class, shared pixels over covered pixels, both summed over all images; NaN if it never occurs.

    The pixels of difficult objects are void: they count for no class.
    """
    truth, detections = masks.filled(truth, catalogue), masks.filled(detections, catalogue)
    known, found = _merged(truth), _merged(detections)
    difficult = truth[truth.difficult]
    of_any_class = replace(difficult, category=np.zeros_like(difficult.category))
    void = {image: mask for (image, _), mask in _merged(of_any_class).items()}

    def pixels(by_key: dict[tuple[int, int], Rle]) -> Floats:
        """Per class, without the void."""
        areas = library.areas(list(by_key.values()))
        for at, ((image, _), mask) in enumerate(by_key.items()):
            if image in void:
                areas[at] -= library.areas([library.intersection([mask, void[image]])]).item()
        return np.bincount([category for _, category in by_key], areas, len(catalogue.classes)).astype(float)

    shared = pixels(
        {key: library.intersection([known[key], found[key]]) for key in known.keys() & found.keys()}
    )
    covered = pixels(known) + pixels(found) - shared
    return np.divide(shared, covered, out=np.full_like(shared, np.nan), where=covered > 0)


def _merged(regions: Regions) -> dict[tuple[int, int], Rle]:
    return {
        key: library.union(regions.mask[rows].tolist()) if len(rows) > 1 else regions.mask[rows[0]]
        for key, rows in regions.groups().items()
    }
