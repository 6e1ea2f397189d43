"""Telling the workers of new jobs. Commands do not, because they run their jobs themselves."""

import logging
from collections.abc import Sequence

from django.utils import timezone

from retrieval.jobs.models import Job, State
from retrieval.jobs.services import queued

logger = logging.getLogger(__name__)


def send_jobs_to_workers() -> None:
    """From now on, in this process."""
    queued.connect(send)


def send(jobs: Sequence[Job], **_: object) -> None:
    from cbir_site import celery

    try:
        celery.send((job.pk, job.queue) for job in jobs)
        Job.objects.filter(pk__in=[job.pk for job in jobs], state=State.QUEUED).update(sent=timezone.now())
    except Exception as error:
        logger.warning("The broker is not answering (%s). The jobs will be sent when it does.", error)
