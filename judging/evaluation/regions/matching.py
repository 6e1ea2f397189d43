"""Which detection found which object: hits, false alarms, duplicates and misses."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from judging.evaluation.regions import library
from judging.evaluation.regions.data import Catalogue, Flags, Floats, Ints, Regions
from judging.evaluation.regions.protocol import Protocol


class Outcome(IntEnum):
    HIT = 0
    FALSE_ALARM = 1
    DUPLICATE = 2
    MISS = 3
    IGNORED = 4

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


class Pairs(NamedTuple):
    """Each detection and object of one image and class that overlap at all."""

    detection: Ints
    object: Ints
    iou: Floats

    def where(self, which: Flags | Ints) -> "Pairs":
        return Pairs(self.detection[which], self.object[which], self.iou[which])


class Verdicts(NamedTuple):
    """Per region: its `Outcome`, and its IoU with its partner or, failing one, its best IoU."""

    outcome: Ints
    iou: Floats

    def count(self, outcome: Outcome) -> int:
        return int(np.count_nonzero(self.outcome == outcome))


class Matching(NamedTuple):
    objects: Verdicts
    detections: Verdicts


@dataclass(frozen=True)
class Comparison:
    """Detections against the truth. Overlaps are computed once and serve every threshold."""

    catalogue: Catalogue
    truth: Regions
    detections: Regions
    protocol: Protocol

    @cached_property
    def pairs(self) -> Pairs:
        """A detection's pairs are together; within an image and class, the most confident come first."""
        known = self.protocol.shapes(self.truth, self.catalogue)
        found = self.protocol.shapes(self.detections, self.catalogue)
        crowd = self.truth.crowd & (self.protocol.name == "coco")
        parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for key, objects in self.truth.groups().items():
            if (rows := self._groups.get(key)) is not None:
                overlaps = library.iou(found[rows], known[objects], crowd[objects])
                down, across = np.nonzero(overlaps)
                parts.append((rows[down], objects[across], overlaps[down, across]))
        return Pairs(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _groups(self) -> dict[tuple[int, int], Ints]:
        """Only those that meet an object or pass the limit. Most are a stray detection or two."""
        width = len(self.catalogue.classes)
        known, found = (side.image * width + side.category for side in (self.truth, self.detections))
        _, group, sizes = np.unique(found, return_inverse=True, return_counts=True)
        rows = np.flatnonzero(np.isin(found, known) | (sizes[group] > (self.protocol.limit or np.inf)))
        return {key: rows[inside] for key, inside in self.detections[rows].groups().items()}

    def match(self, threshold: float, kept: Flags | None = None) -> Matching:
        """Detections that are not `kept`, or are past the protocol's limit, are ignored."""
        counted = self._within_limit(np.ones(len(self.detections), bool) if kept is None else kept)
        pairs = self.pairs.where(counted[self.pairs.detection])
        close = pairs.where(pairs.iou >= min(threshold, 1 - 1e-10))
        taken = self._assign_coco(close) if self.protocol.name == "coco" else self._assign_voc(close)
        ignored = self.truth.ignored

        found = np.where(counted, Outcome.FALSE_ALARM, Outcome.IGNORED)
        found[close.detection[~ignored[close.object]]] = Outcome.DUPLICATE
        found[taken.detection] = np.where(ignored[taken.object], Outcome.IGNORED, Outcome.HIT)
        known = np.full(len(self.truth), Outcome.MISS)
        known[taken.object] = Outcome.HIT
        known[ignored] = Outcome.IGNORED

        known_iou, found_iou = np.zeros(len(known)), np.zeros(len(found))
        np.maximum.at(known_iou, pairs.object, pairs.iou)
        np.maximum.at(found_iou, pairs.detection, pairs.iou)
        known_iou[taken.object] = found_iou[taken.detection] = taken.iou
        return Matching(Verdicts(known, known_iou), Verdicts(found, found_iou))

    def _within_limit(self, kept: Flags) -> Flags:
        counted, limit = kept.copy(), self.protocol.limit
        for rows in self._groups.values() if limit else ():
            if limit and len(rows) > limit:
                counted[rows[kept[rows]][limit:]] = False
        return counted

    def _by_preference(self, pairs: Pairs, *keys: np.ndarray) -> Pairs:
        """Keeps the detections in order, and sorts each one's pairs by `keys`, the last key first."""
        turn = np.cumsum(np.diff(pairs.detection, prepend=-1) != 0)
        return pairs.where(np.lexsort((*keys, turn)))

    def _assign_coco(self, close: Pairs) -> Pairs:
        """A detection takes the best object still free, and an ignored one only as a last resort."""
        close = self._by_preference(close, -close.object, -close.iou, self.truth.ignored[close.object])
        free, crowd = [True] * len(self.truth), self.truth.crowd.tolist()
        chosen, served = [], -1
        for pair, (row, target) in enumerate(
            zip(close.detection.tolist(), close.object.tolist(), strict=True)
        ):
            if row != served and free[target]:
                free[target], served = crowd[target], row
                chosen.append(pair)
        return close.where(np.array(chosen, np.int64))

    def _assign_voc(self, close: Pairs) -> Pairs:
        """A detection takes its best object, and gets nothing if that one is taken."""
        close = self._by_preference(close, close.object, -close.iou)
        best = close.where(np.diff(close.detection, prepend=-1) != 0)
        chosen = self.truth.ignored[best.object]
        chosen[np.unique(best.object, return_index=True)[1]] = True
        return best.where(chosen)
