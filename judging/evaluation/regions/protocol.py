"""The rules under which a figure was measured."""

from dataclasses import dataclass

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.regions import masks
from judging.evaluation.regions.data import Catalogue, Regions

PROTOCOLS = {"coco": "COCO", "voc": "VOC"}
# Built as pycocotools builds them: an IoU of exactly 0.6 must fall on the same side.
THRESHOLDS: list[float] = np.linspace(0.5, 0.95, 10).tolist()


@dataclass(frozen=True)
class Protocol:
    """With no `iou`, COCO's AP is the mean over 0.5 to 0.95, and every other figure is at 0.5."""

    name: str = "coco"
    masks: bool = False
    iou: float | None = None
    max_detections: int | None = None

    def __post_init__(self) -> None:
        if self.name not in PROTOCOLS:
            raise InputError(f"unknown protocol {self.name!r}: use {' or '.join(PROTOCOLS)}")
        if self.iou is not None and not 0 < self.iou <= 1:
            raise InputError(f"the IoU threshold must be above 0 and at most 1, not {self.iou:g}")
        if self.max_detections is not None and not 1 <= self.max_detections <= 10**9:
            raise InputError(f"the limit on detections must be 1 to 1,000,000,000, not {self.max_detections}")

    @property
    def threshold(self) -> float:
        return self.iou or 0.5

    @property
    def limit(self) -> int | None:
        """The most confident detections that count, per image and class."""
        return self.max_detections or (100 if self.name == "coco" else None)

    @property
    def averaged(self) -> bool:
        return self.name == "coco" and self.iou is None

    @property
    def title(self) -> str:
        return f"{PROTOCOLS[self.name]} protocol, {'masks' if self.masks else 'boxes'}"

    @property
    def caption(self) -> str:
        """Names a figure taken at one threshold."""
        return f"{self.title}, IoU {self.threshold:g}"

    @property
    def ap_caption(self) -> str:
        return f"{self.title}, IoU 0.5 to 0.95" if self.averaged else self.caption

    def shapes(self, regions: Regions, catalogue: Catalogue) -> np.ndarray:
        """What is overlapped. VOC's corners are pixels that belong to the box, so it is one pixel larger."""
        if self.masks:
            return masks.filled(regions, catalogue).mask
        return regions.box + ([0, 0, 1, 1] if self.name == "voc" and not catalogue.one_based else 0)
