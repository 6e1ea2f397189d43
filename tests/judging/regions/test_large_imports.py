"""Imports of more images than a batch holds: here, more than one."""

import json

import pytest

from cbir_common.jobs import services as jobs
from cbir_common.jobs import work
from cbir_common.jobs.work import execute
from judging.pages.arrivals import remove_stopped
from judging.regions import truth
from judging.regions.importing import queue_import
from judging.regions.models import Detections, Drawing, Numbering
from judging.studies.models import Study


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for name in ("FEWEST_ROWS", "FIRST_ROWS", "MOST_ROWS"):
        monkeypatch.setattr(work, name, 1)


def bring(study, scored=False):
    names = study.images.order_by("name").values_list("name", flat=True)[:4]
    images = [{"id": at, "file_name": name, "width": 96, "height": 72} for at, name in enumerate(names)]
    box = {"category_id": 7, "bbox": [1, 2, 30, 40]} | ({"score": 0.5} if scored else {})
    boxes = [box | {"id": at + 1, "image_id": at} for at in range(4)]
    document = {"images": images, "annotations": boxes, "categories": [{"id": 7, "name": "ring"}]}
    return queue_import(study, {"file.json": json.dumps(document).encode()}, "theirs", scored, None)


def shown(study):
    kept = study.topics, study.sheets, study.judges, Numbering.objects, study.runs
    return [rows.count() for rows in kept]


def test_truth_and_detections_are_unseen_until_they_are_whole(region_study):
    job = bring(region_study)
    execute(job.pk, batches=3)
    assert (shown(region_study), Drawing.objects.count()) == ([2, 0, 0, 0, 0], 2)
    execute(job.pk)
    assert (shown(region_study), Drawing.objects.count()) == ([3, 4, 1, 1, 0], 4)
    ring = region_study.topics.get(title="ring").pk
    assert [json.loads(one.shapes)[0]["topic"] for one in truth.outlines_of(region_study)] == [ring] * 4
    job = bring(region_study, scored=True)
    execute(job.pk, batches=2)
    assert (region_study.runs.count(), Detections.objects.count()) == (0, 2)
    execute(job.pk)
    assert (region_study.runs.get(name="theirs").detections.count(), Study.objects.count()) == (4, 1)


def test_a_cancelled_import_leaves_nothing_and_can_be_tried_again(region_study):
    job = bring(region_study)
    execute(job.pk, batches=3)
    jobs.cancel(job)
    remove_stopped()
    assert (shown(region_study), Drawing.objects.count(), Study.objects.count()) == ([2, 0, 0, 0, 0], 0, 1)
    jobs.retry(job)
    execute(job.pk)
    assert shown(region_study) == [3, 4, 1, 1, 0]
