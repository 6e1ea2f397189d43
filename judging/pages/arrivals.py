"""Removing the hidden study, and its new collection, of a data set whose import has stopped."""

from django.db import transaction

from cbir_common.jobs.models import STOPPED, Job
from judging.pages.deletion import delete_study
from judging.studies.models import Study
from retrieval.ingest.deletion import delete_collection

GIVEN_UP = "stopped:"


def remove_stopped() -> None:
    for study in Study.objects.filter(deleted=False).exclude(arrival=""):
        job = Job.objects.get(pk=int(study.arrival.removeprefix(GIVEN_UP)))
        if study.arrival.startswith(GIVEN_UP) or (job.stopped and _give_up(study, job)):
            collection = study.collection
            delete_study(study, study.name)
            if not job.params["collection_id"] and not collection.studies.filter(deleted=False).exists():
                delete_collection(collection, collection.name)


@transaction.atomic
def _give_up(study: Study, job: Job) -> bool:
    """With the job locked, so that a new try either keeps this study or begins another."""
    if not Job.objects.select_for_update(no_key=True).filter(pk=job.pk, state__in=STOPPED):
        return False
    return bool(Study.objects.filter(pk=study.pk).update(arrival=f"{GIVEN_UP}{job.pk}"))
