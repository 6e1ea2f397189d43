from collections.abc import Iterable

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Router

from cbir_common.jobs import services
from cbir_common.jobs.models import Job
from cbir_common.jobs.views import controlled_job
from cbir_common.web import Request
from cbir_site.api.schemas import JobOut, paged
from judging.studies.access import studies_of
from judging.studies.models import Study
from retrieval.collections.access import visible_to
from retrieval.ingest.ingest import report_of

router = Router(tags=["jobs"])


def _visible(request: Request, studies: Iterable[Study] = ()) -> QuerySet[Job]:
    jobs = Job.objects.filter(parent=None).defer("params").order_by("-pk")
    if request.user.is_superuser:
        return jobs
    # People who ask for the same index or run share one job.
    scopes = [one.scope for some in (visible_to(request.user), studies) for one in some]
    return jobs.filter(owner=request.user) | jobs.filter(scope__in=scopes)


@router.get("/jobs", response=list[JobOut])
@paged
def list_jobs(request: Request) -> QuerySet[Job]:
    """Your jobs and those of the collections that you can see, newest first."""
    return _visible(request)


@router.get("/jobs/{int:job_id}", response=JobOut)
def get_job(request: Request, job_id: int) -> Job:
    """After adding images, `result.skipped` names the skipped files. The list of jobs only counts them."""
    job = get_object_or_404(_visible(request, studies_of(request.user)), pk=job_id)
    job.result = report_of(job)
    return job


@router.post("/jobs/{int:job_id}/cancel", response=JobOut)
def cancel_job(request: Request, job_id: int) -> Job:
    services.cancel(controlled_job(request, job_id))
    return get_job(request, job_id)


@router.post("/jobs/{int:job_id}/retry", response=JobOut)
def retry_job(request: Request, job_id: int) -> Job:
    services.retry(controlled_job(request, job_id))
    return get_job(request, job_id)
