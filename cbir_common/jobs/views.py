from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from cbir_common.jobs import services
from cbir_common.jobs.models import Job
from cbir_common.web import Request, back


def controlled_job(request: Request, job_id: int) -> Job:
    job = get_object_or_404(Job, pk=job_id, parent=None)
    if not (request.user.is_superuser or job.owner_id == request.user.pk):
        raise PermissionDenied("Only the person who started a job, or an administrator, can change it.")
    return job


@require_POST
def cancel(request: Request, job_id: int) -> HttpResponse:
    services.cancel(controlled_job(request, job_id))
    return back(request)


@require_POST
def retry(request: Request, job_id: int) -> HttpResponse:
    services.retry(controlled_job(request, job_id))
    return back(request)
