from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.web import Request, back, page_of
from cbir_common.wording import counted
from judging.runs import services
from judging.runs.listing import statuses
from judging.runs.offer import offer_for
from judging.studies import access
from judging.studies.revisions import study_revision
from retrieval.engine import methods, rerankers

RUNS_ON_A_PAGE = 20
FAILURES_SHOWN = 50


def run_list(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if request.method == "POST":
        texts = [
            *request.POST.getlist("methods"),
            *filter(str.strip, request.POST.get("custom", "").split(",")),
        ]
        chosen = [str(methods.parse(text, request.POST.get("rerank"))) for text in texts]
        runs = services.queue_runs(study, chosen, request.user)
        if queued := sum(run.job is not None and run.job.active for run in runs):
            messages.success(request, f"{counted(queued, 'run')} queued.")
        if finished := [run.name for run in runs if not (run.job and run.job.active)]:
            messages.info(request, f"The study already has the results of {', '.join(finished)}.")
        return redirect("runs", study.pk)
    offer = offer_for(study)
    page = page_of(
        request,
        services.listed_runs(study).select_related("job").order_by("withdrawn", "-pk"),
        RUNS_ON_A_PAGE,
    )
    context = {
        "study": study,
        "revision": study_revision(study),
        "page": page,
        "statuses": statuses(study, list(page), offer.query_count),
        "offer": offer,
        "rerankers": [rerankers.get(name) for name in rerankers.names()],
    }
    return render(request, "runs/list.html", context)


def run_page(request: Request, study_id: int, run_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    run = get_object_or_404(study.runs.select_related("job", "engine"), pk=run_id)
    if request.method == "POST":
        services.rename_run(run, request.POST.get("name", ""))
        messages.success(request, f"The run is now named “{run}”.")
        return redirect("runs", study.pk)
    queries = services.active_queries(study)
    failed = queries.filter(pk__in=list(run.failures)[:FAILURES_SHOWN]).select_related("topic")
    timed = run.rankings.filter(milliseconds__isnull=False).order_by("-milliseconds")
    context = {
        "study": study,
        "revision": study_revision(study),
        "run": run,
        "status": statuses(study, [run], queries.count())[0],
        "failures": [(query, run.failures[str(query.pk)]) for query in failed],
        "slowest": timed.values_list("query__name", "milliseconds")[:5] if run.engine_id else [],
    }
    return render(request, "runs/run.html", context)


@require_POST
def withdraw(request: Request, study_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(access.any_study_for(request.user, study_id).runs, pk=run_id)
    services.withdraw_run(run, request.user, "restore" not in request.POST)
    return back(request)
