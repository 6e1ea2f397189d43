"""Deleting a study: the one way in which judgments leave a site."""

import shutil

from django.conf import settings
from django.db import models, transaction
from django.db.models import QuerySet

from cbir_common.jobs import services as jobs
from judging.judgments.models import Judgment
from judging.regions.models import Drawing
from judging.studies.models import Query, Study
from retrieval.ingest.deletion import release, require_name


def _peoples_work(study: Study) -> list[QuerySet[models.Model]]:
    """Nothing cascades into these, so they are deleted by name."""
    return [Judgment.objects.filter(item__topic__study=study), Drawing.objects.filter(sheet__study=study)]


def losses(study: Study) -> list[tuple[int, str]]:
    rest = (
        study.topics.all(),
        Query.objects.filter(topic__study=study),
        study.runs.all(),
        study.snapshots.all(),
    )
    counts = [(rows.count(), rows.model._meta) for rows in (*_peoples_work(study), *rest)]
    return [
        (count, str(meta.verbose_name if count == 1 else meta.verbose_name_plural))
        for count, meta in counts
        if count
    ]


def delete_study(study: Study, typed_name: str) -> None:
    require_name(typed_name, study.name)
    folder = settings.DATA_DIR / "studies" / str(study.pk)
    with transaction.atomic():
        jobs.forget(study.scope)
        uses = "queries__blob", "criteria_versions__examples", "criteria_versions__counter_examples"
        release(
            list({digest for use in uses for digest in study.topics.values_list(use, flat=True) if digest})
        )
        for rows in _peoples_work(study):
            rows.delete()
        study.delete()
    shutil.rmtree(folder, ignore_errors=True)
