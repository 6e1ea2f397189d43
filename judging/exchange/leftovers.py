"""An import is stored unseen, and then switched on. What one that was stopped has stored is removed here."""

from django.db import transaction
from django.db.models import QuerySet

from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import STOPPED, Job, JobState
from cbir_common.jobs.purging import purge
from cbir_common.jobs.work import Work
from judging.judgments.models import Judgment
from judging.runs.models import Run
from judging.studies.models import Judge


def _removals(job_id: int) -> QuerySet[Job]:
    mine = Job.objects.filter(scope="", kind=jobs.kind_of(purge_import), params__job_id=job_id)
    return mine.exclude(state=JobState.DONE)


def take_turn(work: Work) -> None:
    """An import starts with this. It waits for the removal of its last try, and for earlier imports."""
    if other := _removals(work.job.pk).first() or work.earlier.first():
        work.wait(other)


def remove_leftovers() -> None:
    labelling = map(int, Judge.objects.exclude(arrival="").values_list("arrival", flat=True))
    ranking = Run.objects.filter(finished=None, job__kind="import.runs").values_list("job", flat=True)
    for job_id in {*labelling, *ranking}:
        stopped = Job.objects.filter(pk=job_id, state__in=STOPPED)
        if stopped.exists() and not _removals(job_id).exists():
            with transaction.atomic():
                # Locked, so that it cannot be tried again before it sees the removal.
                if stopped.select_for_update(no_key=True):
                    jobs.enqueue(purge_import, "Remove a stopped import", {"job_id": job_id})


def purge_import(work: Work, job_id: int) -> None:
    purge(work, Run.objects.filter(job=job_id, finished=None))
    for judge in Judge.objects.filter(arrival=str(job_id)):
        purge(work, Judgment.objects.filter(item__topic__study=judge.study_id, origin=judge.origin))
        purge(work, judge.truths.all())
        with work.transaction():
            judge.delete()
