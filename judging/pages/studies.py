"""The list of studies, a study's home, and deleting one."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import ACTIVE, Job
from cbir_common.web import Request, page_of, revision_response
from judging.pages import covers, deletion
from judging.pages.next_step import can_take, next_step
from judging.pages.standing import standing_of
from judging.studies import access
from judging.studies.models import Kind, Role

HOME_PAGES = {Kind.RELEVANCE: "results", Kind.REGIONS: "regions-score"}


def study_list(request: Request) -> HttpResponse:
    """The page follows the site's own job, so that the demo appears on a first visit."""
    activity = jobs.activity("site")
    if "since" in request.GET:
        return revision_response(request, activity)
    page = page_of(request, covers.for_cards(access.studies_of(request.user)).order_by("-pk"), 48)
    context = {
        "page": page,
        "cards": covers.cards(list(page)),
        "revision": activity,
        "demo_jobs": Job.objects.filter(scope="site", kind="demo.build", state__in=ACTIVE),
    }
    return render(request, "studies/list.html", context)


def study_home(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.ASSESSOR)
    if access.role_in(request.user, study_id) == Role.ASSESSOR:
        return redirect("judge-queue")
    standing = standing_of(study)
    if not standing.runs and (step := next_step(study, standing)) and can_take(step, study, request.user):
        return redirect(step.page, study.pk)
    return redirect(HOME_PAGES[Kind(study.kind)], study.pk)


def delete(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    if request.method == "POST":
        deletion.delete_study(study, request.POST.get("name", ""))
        messages.success(request, f"The study “{study}” is deleted.")
        return redirect("home")
    return render(request, "studies/delete.html", {"study": study, "losses": deletion.losses(study)})
