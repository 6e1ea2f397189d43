"""Non-maximum suppression, and what each threshold of it gains and costs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.regions import library
from judging.evaluation.regions.data import Catalogue, Flags, Regions
from judging.evaluation.regions.matching import Comparison, Outcome
from judging.evaluation.regions.protocol import Protocol


class Effect(NamedTuple):
    threshold: float
    removed: int
    duplicates: int
    # Objects that were hit, until their detection was suppressed by a neighbour's.
    neighbours_missed: int


def survivors(catalogue: Catalogue, detections: Regions, masks: bool, thresholds: Sequence[float]) -> Flags:
    """(threshold, detection): false where a more confident survivor of its class overlaps it by more."""
    if not all(0 <= threshold <= 1 for threshold in thresholds):
        raise InputError("the IoU above which detections are suppressed must be between 0 and 1")
    shapes = Protocol(masks=masks).shapes(detections, catalogue)
    levels = np.array(thresholds)[:, None]
    kept = np.ones((len(levels), len(detections)), bool)
    for rows in detections.groups().values():
        if len(rows) == 1:
            continue
        alive, group, no_crowd = kept[:, rows], shapes[rows], np.zeros(len(rows), bool)
        # Row by row, because the whole matrix of a dense detector's raw output would not fit in memory.
        for turn in range(len(rows) - 1):
            if (leads := alive[:, turn : turn + 1]).any():
                overlaps = library.iou(group[turn : turn + 1], group[turn + 1 :], no_crowd[turn + 1 :])
                alive[:, turn + 1 :] &= ~(leads & (overlaps > levels))
        kept[:, rows] = alive
    return kept


def effects(comparison: Comparison, thresholds: Sequence[float], confidence: float = -np.inf) -> list[Effect]:
    """Among the confident detections, which the others could never suppress."""
    confident = comparison.detections[comparison.detections.score >= confidence]
    comparison, protocol = replace(comparison, detections=confident), comparison.protocol
    found_before = comparison.match(protocol.threshold).objects.count(Outcome.HIT)

    def effect(threshold: float, kept: Flags) -> Effect:
        objects, detections = comparison.match(protocol.threshold, kept)
        lost = max(found_before - objects.count(Outcome.HIT), 0)
        return Effect(threshold, int(np.sum(~kept)), detections.count(Outcome.DUPLICATE), lost)

    return list(
        map(effect, thresholds, survivors(comparison.catalogue, confident, protocol.masks, thresholds))
    )
