"""Overlap of whole classes, pixel by pixel, whatever the instances."""

import numpy as np

from judging.evaluation.regions import library, masks
from judging.evaluation.regions.data import Catalogue, Floats, Regions, Rle


def class_iou(catalogue: Catalogue, truth: Regions, detections: Regions) -> Floats:
    """Per class, shared pixels over covered pixels, both summed over all images; NaN if it never occurs.

    The pixels of difficult objects are void: they count for no class.
    """
    truth, detections = masks.filled(truth, catalogue), masks.filled(detections, catalogue)
    known, found = _merged(truth), _merged(detections)
    void: dict[int, list[Rle]] = {}
    for (image, _), mask in _merged(truth[truth.difficult]).items():
        void.setdefault(image, []).append(mask)

    def pixels(mask: Rle, image: int) -> float:
        blanks = void.get(image)
        if not blanks:
            return library.areas([mask]).item()
        with_void, only_void = library.areas([library.union([mask, *blanks]), library.union(blanks)])
        return with_void - only_void

    shared, covered = np.zeros((2, len(catalogue.classes)))
    for key in known.keys() | found.keys():
        image, category = key
        present = [side[key] for side in (known, found) if key in side]
        covered[category] += pixels(library.union(present), image)
        if len(present) == 2:
            shared[category] += pixels(library.intersection(present), image)
    return np.divide(shared, covered, out=np.full_like(shared, np.nan), where=covered > 0)


def _merged(regions: Regions) -> dict[tuple[int, int], Rle]:
    return {key: library.union(regions.mask[rows].tolist()) for key, rows in regions.groups().items()}
