"""Average precision under the COCO and VOC protocols, and precision and recall at a confidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judging.evaluation.regions import library, masks
from judging.evaluation.regions.data import Floats, Ints
from judging.evaluation.regions.matching import Comparison, Matching, Outcome
from judging.evaluation.regions.protocol import THRESHOLDS

Figures = dict[str, float | None]
RECALL_LEVELS = np.linspace(0, 1, 101)
ELEVEN_LEVELS = np.arange(11) / 10
# COCO's size classes, by area in pixels. An object on a boundary belongs to both.
SIZES = {"s": (0, 32**2), "m": (32**2, 96**2), "l": (96**2, 1e10)}


@dataclass(frozen=True)
class DetectionScores:
    """A figure is None, and an array's entry NaN, where there is no object to find."""

    summary: Figures
    by_class: list[Figures]
    by_threshold: dict[float, float | None]
    # Precision per class at each of RECALL_LEVELS, at the protocol's single threshold.
    curves: Floats


@dataclass(frozen=True)
class Tally:
    """Outcomes at one threshold and confidence. Duplicates count against precision."""

    hits: int
    false_alarms: int
    duplicates: int
    misses: int

    @property
    def objects(self) -> int:
        return self.hits + self.misses

    @property
    def detections(self) -> int:
        return self.hits + self.false_alarms + self.duplicates

    @property
    def errors(self) -> int:
        return self.false_alarms + self.duplicates + self.misses

    @property
    def precision(self) -> float | None:
        return ratio(self.hits, self.detections)

    @property
    def recall(self) -> float | None:
        return ratio(self.hits, self.objects)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.hits, self.detections + self.objects)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def mean(values: Floats) -> float | None:
    return ratio(np.nansum(values), int(np.count_nonzero(~np.isnan(values))))


def score(comparison: Comparison, sweep: Sequence[float] = ()) -> DetectionScores:
    """`sweep` names further thresholds for `by_threshold`."""
    return (_coco if comparison.protocol.name == "coco" else _voc)(comparison, sweep)


def tallies(comparison: Comparison, matching: Matching, by_image: bool = False) -> tuple[Tally, list[Tally]]:
    """Over everything, and per class or per image."""
    catalogue, truth, detections = comparison.catalogue, comparison.truth, comparison.detections
    known, found = (side.image if by_image else side.category for side in (truth, detections))
    counts = np.zeros((len(catalogue.images if by_image else catalogue.classes), len(Outcome)), np.int64)
    np.add.at(counts, (found, matching.detections.outcome), 1)
    np.add.at(counts[:, Outcome.MISS], known, matching.objects.outcome == Outcome.MISS)
    counts = counts[:, : Outcome.IGNORED]
    return Tally(*counts.sum(axis=0).tolist()), [Tally(*row) for row in counts.tolist()]


def _coco(comparison: Comparison, sweep: Sequence[float]) -> DetectionScores:
    protocol, catalogue = comparison.protocol, comparison.catalogue
    truth, detections = comparison.truth, comparison.detections
    if protocol.masks:
        # The library fills polygons on all cores, but needs their pictures' sizes to do so.
        sized = all(image.width and image.height for image in catalogue.images)
        truth, detections = (
            masks.filled(side, catalogue, keep_polygons=sized) for side in (truth, detections)
        )
    wanted = THRESHOLDS if protocol.averaged else [protocol.threshold]
    thresholds = sorted({0.5, 0.75, *wanted, *sweep})
    limit = protocol.limit or 0
    limits = [fewer for fewer in (1, 10) if fewer < limit] + [limit]
    precision, recall = library.accumulate(catalogue, truth, detections, protocol.masks, thresholds, limits)
    ap = precision[..., -1].mean(axis=1)
    at, chosen = thresholds.index, [thresholds.index(threshold) for threshold in wanted]

    def figures(classes: slice | int) -> Figures:
        return {
            "AP": mean(ap[chosen, classes, 0]),
            "AP50": mean(ap[[at(0.5)], classes, 0]),
            "AP75": mean(ap[[at(0.75)], classes, 0]),
            **{f"AP{size}": mean(ap[chosen, classes, axis]) for axis, size in enumerate(SIZES, 1)},
            **{f"AR{most}": mean(recall[chosen, classes, 0, axis]) for axis, most in enumerate(limits)},
            **{f"AR{size}": mean(recall[chosen, classes, axis, -1]) for axis, size in enumerate(SIZES, 1)},
        }

    return DetectionScores(
        figures(slice(None)),
        [figures(category) for category in range(len(catalogue.classes))],
        {threshold: mean(ap[at(threshold), :, 0]) for threshold in thresholds},
        precision[at(protocol.threshold), :, :, 0, -1].T,
    )


def _voc(comparison: Comparison, sweep: Sequence[float]) -> DetectionScores:
    truth, detections = comparison.truth, comparison.detections
    classes = len(comparison.catalogue.classes)
    objects = np.bincount(truth.category[~truth.ignored], minlength=classes)
    order = np.lexsort((detections.image, -detections.score, detections.category))
    ranked = np.split(order, np.searchsorted(detections.category[order], np.arange(1, classes)))

    def tables(threshold: float) -> tuple[Floats, Floats, Floats]:
        outcome = comparison.match(threshold).detections.outcome
        all_point, eleven_point = np.full((2, classes), np.nan)
        curves = np.full((classes, len(RECALL_LEVELS)), np.nan)
        for category in np.flatnonzero(objects):
            recall, precision = _envelope(outcome[ranked[category]], objects[category])
            all_point[category] = np.diff(recall, prepend=0) @ precision[:-1]
            eleven_point[category] = precision[np.searchsorted(recall, ELEVEN_LEVELS)].mean()
            curves[category] = precision[np.searchsorted(recall, RECALL_LEVELS)]
        return all_point, eleven_point, curves

    found = {threshold: tables(threshold) for threshold in sorted({comparison.protocol.threshold, *sweep})}
    all_point, eleven_point, curves = found[comparison.protocol.threshold]

    def figures(which: slice | list[int]) -> Figures:
        return {"AP": mean(all_point[which]), "AP11": mean(eleven_point[which])}

    by_class = [figures([category]) for category in range(classes)]
    return DetectionScores(
        figures(slice(None)), by_class, {at: mean(ap) for at, (ap, _, _) in found.items()}, curves
    )


def _envelope(ranked_outcomes: Ints, objects: int) -> tuple[Floats, Floats]:
    """Recall after each detection, and the best precision from there on, ending in an extra 0."""
    hits = np.cumsum(ranked_outcomes[ranked_outcomes != Outcome.IGNORED] == Outcome.HIT)
    precision = np.append(hits / np.arange(1, len(hits) + 1), 0)
    return hits / objects, np.maximum.accumulate(precision[::-1])[::-1]
