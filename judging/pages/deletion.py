"""Deleting a study: the one way in which judgments leave a site."""

import shutil
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from cbir_common.jobs import purging
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import Work, execute
from judging.judgments.models import Judgment
from judging.regions.models import Drawing
from judging.studies.locks import wait_for_saves
from judging.studies.models import Query, Study
from retrieval.ingest.deletion import release_pictures, require_name


def losses(study: Study) -> list[tuple[int, str]]:
    parts: tuple[QuerySet[Any], ...] = (
        Judgment.objects.filter(item__topic__study=study),
        Drawing.objects.filter(sheet__study=study),
        study.topics.all(),
        Query.objects.filter(topic__study=study),
        study.runs.all(),
        study.snapshots.all(),
    )
    counts = [(rows.count(), rows.model._meta) for rows in parts]
    return [
        (count, str(meta.verbose_name if count == 1 else meta.verbose_name_plural))
        for count, meta in counts
        if count
    ]


def delete_study(study: Study, typed_name: str) -> None:
    """It is gone for everybody at once. A job then removes its rows."""
    require_name(typed_name, study.name)
    with transaction.atomic():
        if not Study.objects.filter(pk=study.pk, deleted=False).update(deleted=True):
            return
        study.memberships.all().delete()
        job = jobs.enqueue(purge_study, "Remove a deleted study", {"study_id": study.pk})
    execute(job.pk, purging.BATCHES_IN_A_REQUEST)


def purge_study(work: Work, study_id: int) -> None:
    study = Study(pk=study_id)
    purging.cancel_jobs(study.scope)
    wait_for_saves(study)
    # Nothing cascades into people's work, so it is named.
    purging.purge(work, Study.objects.filter(pk=study_id), (Judgment, Drawing), release_pictures)
    purging.purge(work, Job.objects.filter(scope=study.scope))
    shutil.rmtree(settings.DATA_DIR / "studies" / str(study_id), ignore_errors=True)
