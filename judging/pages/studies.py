"""The list of studies, a study's home, and deleting one."""

from django.contrib import messages
from django.db.models import Count, OuterRef, Prefetch, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import redirect, render

from cbir_common.jobs import services as jobs
from cbir_common.web import Request, page_of, revision_response
from judging.pages import deletion
from judging.pages.next_step import can_take, next_step
from judging.pages.standing import standing_of
from judging.runs.models import Run
from judging.studies import access
from judging.studies.models import Kind, Role
from retrieval.collections.access import owned_by
from retrieval.collections.models import Collection
from retrieval.collections.services import with_covers

HOME_PAGES = {Kind.RELEVANCE: "results", Kind.REGIONS: "regions-score"}


def study_list(request: Request) -> HttpResponse:
    """The page follows the site's own job, so that the demo appears on a first visit."""
    activity = jobs.activity("site")
    if "since" in request.GET:
        return revision_response(request, activity)
    covered = Prefetch("collection", with_covers(Collection.objects.all()))
    studies = access.studies_of(request.user).prefetch_related(covered).order_by("-pk")
    # Two joins in one query would multiply each study's topics by its runs.
    runs = Run.objects.filter(study=OuterRef("pk"), withdrawn=False).order_by().values("study")
    run_count = Coalesce(Subquery(runs.annotate(count=Count("*")).values("count")), 0)
    counted = studies.annotate(topic_count=Count("topics"), run_count=run_count)
    context = {"page": page_of(request, counted, 48), "has_collection": owned_by(request.user).exists()}
    return render(request, "studies/list.html", context | {"revision": activity})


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
