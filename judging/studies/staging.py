"""A hidden study that collects rows in batches, until one write shows it or moves them to another study.

The scheduler removes one that its job or request has left behind: see `judging/pages/arrivals.py`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from cbir_common.database import turns
from cbir_common.errors import InputError
from cbir_common.jobs.work import Work
from judging.studies.locks import lock
from judging.studies.models import Study

BY_REQUEST = "request"
LONGEST_SILENCE = timedelta(minutes=2)
"""After that long without a batch, a request is taken to have died."""


def begin(study: Study, arrival: str = BY_REQUEST, **fields: Any) -> Study:
    like = {"kind": study.kind, "collection_id": study.collection_id, "last_image_id": study.last_image_id}
    with transaction.atomic():
        lock(study)
        return Study.objects.create(name="(arriving)", arrival=arrival, **like | fields)


def of_job(work: Work, study: Study, **fields: Any) -> Study:
    """A later attempt goes on with the same one, if it has the same `fields`."""
    with work.transaction():
        earlier = Study.objects.filter(arrival=str(work.job.pk), deleted=False, **fields).first()
        return earlier or begin(study, str(work.job.pk), **fields)


@contextmanager
def batch(staging: Study) -> Iterator[None]:
    """A request's stand-in for `Work.batch`. It also shows the scheduler that the request is alive."""
    turns.give_way()
    with transaction.atomic():
        if not Study.objects.filter(pk=staging.pk, arrival=BY_REQUEST).update(created=timezone.now()):
            raise InputError("The import stalled, so nothing was added. Try again.")
        yield


def move_topics(staging: Study, study: Study) -> None:
    """With all that hangs on them. The caller holds the study's lock."""
    if taken := study.topics.filter(title__in=staging.topics.values("title")).first():
        raise InputError(f"“{taken}” came into the study meanwhile, so nothing was added. Try again.")
    staging.topics.update(study=study, revision=1)
