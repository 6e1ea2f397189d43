"""A comparison's figures as plain data and as text."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.regions import scores, semantic, suppression
from judging.evaluation.regions.matching import Comparison
from judging.evaluation.regions.protocol import Protocol

SIZE_NAMES = {"s": "small", "m": "medium", "l": "large"}


def report(
    comparison: Comparison,
    confidence: float | None = None,
    pixels: bool = False,
    suppress: float | None = None,
) -> dict[str, Any]:
    """The summary's figures at the top level, then how they were measured. Undefined is None."""
    if confidence is not None and not math.isfinite(confidence):
        raise InputError(f"the confidence must be a number, not {confidence}")
    catalogue, truth, protocol = comparison.catalogue, comparison.truth, comparison.protocol
    if suppress is not None:
        (kept,) = suppression.survivors(catalogue, comparison.detections, protocol.masks, [suppress])
        comparison = replace(comparison, detections=comparison.detections[kept])
    detections, scored = comparison.detections, scores.score(comparison)
    figures: dict[str, Any] = scored.summary | {
        "protocol": protocol.name,
        "shapes": "masks" if protocol.masks else "boxes",
        "iou": [0.5, 0.95] if protocol.averaged else protocol.threshold,
        "max_detections": protocol.limit,
        "images": len(catalogue.images),
        "objects": int(np.sum(~truth.ignored)),
        "ignored": int(np.sum(truth.ignored)),
        "detections": len(detections),
        "classes": {each.name: row for each, row in zip(catalogue.classes, scored.by_class, strict=True)},
    }
    if protocol.masks:
        figures["boxes_as_masks"] = int(np.sum(~truth.outlined) + np.sum(~detections.outlined))
    confident = detections.score >= (-np.inf if confidence is None else confidence)
    if confidence is not None:
        tally, _ = scores.tallies(comparison, comparison.match(protocol.threshold, confident))
        rates = {
            "confidence": confidence,
            "precision": tally.precision,
            "recall": tally.recall,
            "F1": tally.f1,
        }
        figures |= rates | asdict(tally)
    if pixels:
        ious = semantic.class_iou(catalogue, truth, detections[confident])
        figures["mIoU"] = scores.mean(ious)
        for category, iou in zip(catalogue.classes, ious.tolist(), strict=True):
            figures["classes"][category.name]["IoU"] = None if math.isnan(iou) else iou
    return figures


def meaning(key: str, protocol: Protocol) -> str:
    """What a figure of the summary was measured on."""
    if protocol.name == "voc":
        return f"{protocol.caption}, {'11-point' if key == 'AP11' else 'all-point'}"
    if key in ("AP50", "AP75"):
        return f"{protocol.title}, IoU {int(key[2:]) / 100:g}"
    if key[2:] in SIZE_NAMES:
        return f"{protocol.ap_caption}, {SIZE_NAMES[key[2:]]} objects"
    return f"{protocol.ap_caption}, the best {key[2:] or protocol.limit} per image and class"


def as_text(figures: dict[str, Any], protocol: Protocol) -> str:
    def line(name: str, value: float | None, note: str) -> str:
        return f"{name:<10} {'undefined' if value is None else f'{value:.4f}':<10} {note}"

    lines = [
        "{images:,} images, {detections:,} detections, {objects:,} objects, "
        "{ignored:,} more ignored as crowd or difficult".format_map(figures)
    ]
    if figures.get("boxes_as_masks"):
        lines.append(f"{figures['boxes_as_masks']:,} regions have no mask, and count as their filled boxes")
    lines += [line(key, figures[key], meaning(key, protocol)) for key in figures if key[:2] in ("AP", "AR")]
    if "confidence" in figures:
        note = f"{protocol.caption}, confidence {figures['confidence']:g} and up"
        lines += [line(key, figures[key], note) for key in ("precision", "recall", "F1")]
    if "mIoU" in figures:
        lines.append(line("mIoU", figures["mIoU"], "pixel IoU, the mean over classes"))
    lines.append(f"\nPer class ({protocol.ap_caption})")
    for name, row in figures["classes"].items():
        lines += [line(key, row[key], name) for key in ("AP", "IoU") if row.get(key) is not None]
    return "\n".join(lines)
