"""The tables of the Score page."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from judging.evaluation.regions import scores, semantic
from judging.evaluation.regions.matching import Comparison, Outcome
from judging.evaluation.regions.report import SIZE_NAMES
from judging.evaluation.regions.scores import SIZES, DetectionScores, Tally
from judging.regions import overlays
from judging.regions.forms import Lens
from judging.regions.region_sets import RegionSet
from judging.runs.models import Run


@dataclass(frozen=True)
class Result:
    run: Run
    scores: DetectionScores
    tally: Tally
    ignored: int
    boxes_as_masks: int
    mean_iou: float | None
    classes: list[dict[str, Any]]
    sizes: list[dict[str, Any]]
    samples: list[overlays.Overlay]


def result_of(region_set: RegionSet, run: Run, lens: Lens) -> Result:
    key = ("result", run.pk, lens.protocol, lens.confidence, lens.author)
    return region_set.remember(key, lambda: _result(region_set, run, lens))


def _result(region_set: RegionSet, run: Run, lens: Lens) -> Result:
    comparison = region_set.comparison(run, lens.protocol, lens.author)
    scored = region_set.scores(run, lens.protocol, lens.author)
    truth, confident = comparison.truth, comparison.detections.score >= lens.confidence
    matching = comparison.match(lens.protocol.threshold, confident)
    overall, tallies = scores.tallies(comparison, matching)
    ious = semantic.class_iou(comparison.catalogue, truth, comparison.detections[confident])
    ignored = np.bincount(truth.category[truth.ignored], minlength=len(tallies))
    classes = [
        {
            "name": comparison.catalogue.classes[at].name,
            "topic": region_set.layout.topic_ids[at],
            "figures": scored.by_class[at],
            "curve": scored.curves[at],
            "tally": tallies[at],
            "ignored": int(ignored[at]),
            "iou": ious[at],
        }
        for at in sorted(range(len(tallies)), key=lambda at: -tallies[at].objects)
        if tallies[at].objects or tallies[at].detections or ignored[at]
    ]
    plain = int(np.sum(~truth.outlined) + np.sum(~comparison.detections.outlined))
    sizes = _sizes(comparison, matching.objects.outcome, scored)
    samples = overlays.samples(region_set, comparison, matching)
    return Result(run, scored, overall, int(ignored.sum()), plain, scores.mean(ious), classes, sizes, samples)


def _sizes(comparison: Comparison, outcome: np.ndarray, scored: DetectionScores) -> list[dict[str, Any]]:
    rows, area = [], comparison.truth.area
    for key, (low, high) in SIZES.items():
        inside = outcome[(low <= area) & (area <= high) & (outcome != Outcome.IGNORED)]
        recall = scores.ratio(np.sum(inside == Outcome.HIT), len(inside))
        ap = scored.summary.get(f"AP{key}")
        rows.append({"name": SIZE_NAMES[key], "objects": len(inside), "recall": recall, "ap": ap})
    return rows
