"""Counts, areas and lengths of a run against the truth, and the scales that give them real units."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import Work
from cbir_common.tables import Table
from judging.evaluation.regions import measurement
from judging.evaluation.regions.matching import Outcome
from judging.evaluation.regions.measurement import Amount
from judging.evaluation.regions.protocol import Protocol
from judging.regions.models import Measurement, Scale
from judging.regions.region_sets import RegionSet, region_set_of
from judging.regions.revisions import changed
from judging.runs.models import Run
from judging.studies.models import Study


@transaction.atomic
def set_scale(study: Study, where: str, per_pixel: float | None, unit: str) -> int:
    """`where` is an image's name, a folder, or empty for all. No `per_pixel` removes the scale."""
    folder = f"{where.rstrip('/')}/"
    images = study.images.filter(Q(name=where) | Q(name__startswith=folder)) if where else study.images
    if not (ids := list(images.values_list("pk", flat=True))):
        raise InputError(f"The study has no image or folder named “{where}”.")
    study.scales.filter(image__in=images).delete()
    if per_pixel:
        Scale.objects.bulk_create(
            Scale(study=study, image_id=pk, per_pixel=per_pixel, unit=unit) for pk in ids
        )
    changed(study)
    return len(ids)


def queue_measuring(run: Run, confidence: float, user: User | None) -> Job:
    params, key = {"run_id": run.pk, "confidence": confidence}, f"measure:{run.pk}:{confidence}"
    title = f"Measure {run.name}"[:200]
    return jobs.enqueue(measure, title, params, queue="bulk", scope=run.study.scope, owner=user, key=key)


def measure(work: Work, run_id: int, confidence: float) -> None:
    """A job, because tracing centre lines takes milliseconds for each mask."""
    run = Run.objects.get(pk=run_id)
    region_set = region_set_of(run.study)
    comparison = region_set.comparison(run, Protocol())
    catalogue, known, found = comparison.catalogue, comparison.truth, comparison.detections
    ignored = comparison.match(0.5, found.score >= confidence).detections.outcome == Outcome.IGNORED
    sides = [known[~known.ignored], found[~ignored]]
    total, done = sum(len(np.unique(side.image)) for side in sides), 0
    cells: dict[tuple[int, int], list[Amount]] = defaultdict(lambda: [Amount(), Amount()])
    for which, side in enumerate(sides):
        for image, amounts in measurement.amounts(catalogue, side):
            for category, amount in amounts.items():
                cells[image, category][which] = amount
            if (done := done + 1) % 20 == 0:
                work.progress(done, total)
    rows = [
        [catalogue.images[image].name, catalogue.classes[category].name, catalogue.images[image].unit]
        + [astuple(amount) for amount in pair]
        for (image, category), pair in sorted(cells.items())
    ]
    with work.transaction():
        Measurement(run=run, stamp=region_set.stamp, confidence=confidence, rows=rows).save()


@dataclass(frozen=True)
class Total:
    """One class on the images of one unit. The truth is always measured by its masks."""

    name: str
    unit: str
    truth: Amount
    found: Amount
    miscounted: int

    @property
    def cells(self) -> list[tuple[str, str]]:
        """Area and then length: the truth's and the run's, by mask and by box, with their errors."""
        return [
            *_with_errors(
                self.truth.mask_area, self.truth.box_area, self.found.mask_area, self.found.box_area
            ),
            *_with_errors(
                self.truth.mask_length, self.truth.box_length, self.found.mask_length, self.found.box_length
            ),
        ]


def _with_errors(true: float, *measured: float) -> list[tuple[str, str]]:
    def shown(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    return [
        (shown(true), ""),
        *((shown(each), f"{each / true - 1:+z.0%}" if true else "") for each in measured),
    ]


def totals(rows: Iterable[list[Any]]) -> list[Total]:
    grouped = defaultdict(list)
    for _, name, unit, *pair in rows:
        grouped[name, unit].append(pair)
    found = []
    for (name, unit), pairs in grouped.items():
        values = np.array(pairs)
        known, detected = (Amount(int(count), *rest) for count, *rest in values.sum(axis=0).tolist())
        found.append(Total(name, unit, known, detected, int(np.sum(values[:, 0, 0] != values[:, 1, 0]))))
    return sorted(found, key=lambda total: (-total.truth.count, total.name))


def per_image(measured: Measurement, region_set: RegionSet) -> Table:
    figures = ("count", "area by mask", "area by box", "length by mask", "length by box")
    header = ["image", "class", "unit", *(f"{side} {each}" for side in ("truth", "run") for each in figures)]
    caveat = (
        region_set.caveat()
        if measured.stamp == region_set.stamp
        else "Out of date: the truth or a scale has changed."
    )
    note = f"Run {measured.run}, from confidence {measured.confidence:g}. {caveat}"
    return Table([*header, "note"], [[*row[:3], *row[3], *row[4], note] for row in measured.rows])
