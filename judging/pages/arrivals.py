"""Removing the hidden study that a stopped import has left, and a data set's new collection with it."""

from django.db import transaction
from django.utils import timezone

from cbir_common.jobs.models import ACTIVE, Job
from judging.pages.deletion import delete_study
from judging.studies import staging
from judging.studies.models import Study
from retrieval.ingest.deletion import delete_collection

GIVEN_UP = "stopped:"


def remove_stopped() -> None:
    for study in Study.objects.filter(deleted=False).exclude(arrival=""):
        maker = study.arrival.removeprefix(GIVEN_UP)
        job = None if maker == staging.BY_REQUEST else Job.objects.filter(pk=int(maker)).first()
        if study.arrival.startswith(GIVEN_UP) or (_is_left(study, job) and _give_up(study, job)):
            collection = study.collection
            delete_study(study, study.name)
            made_collection = job and job.kind == "import.data_set" and not job.params["collection_id"]
            if made_collection and not collection.studies.filter(deleted=False).exists():
                delete_collection(collection, collection.name)


def _is_left(study: Study, job: Job | None) -> bool:
    if study.arrival == staging.BY_REQUEST:
        return study.created < timezone.now() - staging.LONGEST_SILENCE
    return not (job and job.active)


@transaction.atomic
def _give_up(study: Study, job: Job | None) -> bool:
    """With the job locked, so that a new try either keeps this study or begins another."""
    if job and not Job.objects.select_for_update(no_key=True).filter(pk=job.pk).exclude(state__in=ACTIVE):
        return False
    unchanged = Study.objects.filter(pk=study.pk, arrival=study.arrival, created=study.created)
    return bool(unchanged.update(arrival=GIVEN_UP + study.arrival))
