"""A run made by a neural detector, as a job of small batches."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.work import Work
from judging.evaluation.regions.data import Category, from_corners
from judging.evaluation.regions.formats.names import Finder, UnknownName
from judging.regions import runs, shapes
from judging.regions.layout import picture_of
from judging.runs.models import Run
from judging.runs.services import new_run
from judging.studies.models import Study
from retrieval.collections import pictures
from retrieval.collections.models import Image
from retrieval.engine import budget, detector
from retrieval.engine.descriptors import neural
from retrieval.engine.picture import decode

BATCH = 8


@transaction.atomic
def queue_detection(study: Study, least_confidence: float, outline: bool, user: User | None) -> Run:
    if how := neural.missing():
        raise InputError(how)
    model = detector.NETWORK.source.rstrip("/").rpartition("/")[2]
    provenance = {"model": model, "least_confidence": least_confidence, "grabcut": outline}
    provenance["classes"] = dict(study.topics.values_list("title", "pk"))
    if same := runs.same_run(study, provenance, study.last_image_id):
        return same
    run = new_run(study, f"{model} + GrabCut" if outline else model, user, provenance=provenance)
    run.job = jobs.enqueue(
        detect, f"Run {run.name}", {"run_id": run.pk}, queue="neural", scope=study.scope, owner=user
    )
    run.save(update_fields=["job"])
    return run


def detect(work: Work, run_id: int) -> dict[str, str]:
    run = Run.objects.get(pk=run_id)
    topics = _topics_by_label(run.study)
    if not work.has_batches(detect_batch):
        ids = (
            run.study.all_images.filter(pk__lte=run.last_image_id).order_by("pk").values_list("pk", flat=True)
        )
        parts = batched(list(ids), BATCH)
        common = {"run_id": run_id, "topics": topics}
        work.spawn(
            detect_batch, [(common | {"image_ids": list(part)}, len(part)) for part in parts], "neural"
        )
        work.wait()
    with work.transaction():
        Run.objects.filter(pk=run_id).update(finished=timezone.now())
    unknown = run.study.topics.exclude(pk__in=topics.values()).values_list("title", flat=True)
    return {"summary": f"the model has no class for: {', '.join(unknown[:20])}" if unknown else ""}


def _topics_by_label(study: Study) -> dict[str, int]:
    classes = [Category(*row) for row in study.topics.values_list("pk", "title")]
    finder, topics = Finder(classes, "class"), {}
    for label in detector.labels():
        with suppress(UnknownName):
            topics[label] = int(classes[finder.by_name(label)].id)
    if not topics:
        raise InputError(
            f"No class of the study is named like one of the model's: {', '.join(detector.labels())}."
        )
    return topics


def detect_batch(work: Work, run_id: int, topics: dict[str, int], image_ids: list[int]) -> None:
    settings = Run.objects.get(pk=run_id).provenance
    rows = {
        image.pk: shapes.pack(_shapes(image, topics, settings["least_confidence"], settings["grabcut"]))
        for image in Image.objects.filter(pk__in=image_ids).select_related("blob")
    }
    with work.transaction():
        runs.store_detections(run_id, rows)


@budget.scope()
def _shapes(image: Image, topics: Mapping[str, int], least: float, outline: bool) -> list[shapes.Shape]:
    from judging.evaluation.regions import grabcut

    picture = picture_of(image)
    decoded = decode(pictures.picture_of(image).path, None if outline else detector.SIDE)
    found = []
    for label, score, corners in detector.detect(decoded, (picture.width, picture.height), least):
        if label in topics:
            box = from_corners(*corners)
            mask = grabcut.propose(np.asarray(decoded), box) if outline else None
            area = box[2] * box[3]
            found.append(shapes.Shape(topics[label], box, area, mask, score))
    return found
