"""Storing runs of detections, and deriving one from another by suppression."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone

from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import Work
from judging.evaluation.regions import suppression
from judging.evaluation.regions.data import Regions
from judging.regions import shapes
from judging.regions.layout import Layout, layout_of
from judging.regions.models import Detections
from judging.regions.region_sets import stored_detections
from judging.runs.models import Run
from judging.runs.services import new_run, withdraw_run
from judging.studies.locks import lock
from judging.studies.models import Study


def packed(layout: Layout, regions: Regions) -> dict[int, str]:
    return {image_id: shapes.pack(found) for image_id, found in layout.shapes(regions)}


def store_detections(run_id: int, rows: Mapping[int, str]) -> None:
    new = (Detections(run_id=run_id, image_id=image_id, shapes=text) for image_id, text in rows.items())
    Detections.objects.bulk_create(new, batch_size=200, ignore_conflicts=True)


def store_run(
    study: Study, name: str, author: User | None, provenance: dict[str, Any], rows: Mapping[int, str]
) -> Run:
    """Call it in a transaction."""
    run = new_run(study, name, author, provenance=provenance, finished=timezone.now())
    store_detections(run.pk, rows)
    return run


def same_run(study: Study, provenance: dict[str, Any], last_image_id: int) -> Run | None:
    """One that was made, or is being made, in just this way. If it was withdrawn, it is restored."""
    lock(study)
    for run in study.runs.filter(last_image_id=last_image_id).select_related("job"):
        if run.provenance == provenance and (run.finished or (run.job and run.job.active)):
            if run.withdrawn:
                withdraw_run(run, None, withdrawn=False)
            return run
    return None


def queue_suppression(run: Run, threshold: float, masks: bool, user: User | None) -> Job:
    """Runs never change, so the survivors become a new one."""
    name = f"{run.name[:380]} + NMS {threshold:g}"
    params = {"run_id": run.pk, "name": name, "threshold": threshold, "masks": masks}
    return jobs.enqueue(
        suppress, f"Make {name}"[:200], params, queue="bulk", scope=run.study.scope, owner=user
    )


def suppress(work: Work, run_id: int, name: str, threshold: float, masks: bool) -> None:
    run = Run.objects.get(pk=run_id)
    layout = layout_of(run.study, run.study.all_images)
    found = layout.place(stored_detections(run.pk, run.finished))
    (kept,) = suppression.survivors(layout.catalogue, found, masks, [threshold])
    provenance = {"from": run.name, "suppressed_above": threshold, "by": "masks" if masks else "boxes"}
    rows = packed(layout, found[kept])
    with work.transaction():
        if same := same_run(run.study, provenance, run.last_image_id):
            work.finish({"summary": f"the study already has this run, as {same}"})
            return
        derived = store_run(run.study, name, work.job.owner, provenance, rows)
        Run.objects.filter(pk=derived.pk).update(last_image_id=run.last_image_id)
        work.finish({"summary": f"{len(found) - kept.sum():,} of {len(found):,} detections suppressed"})
