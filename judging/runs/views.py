from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.web import Request, back, page_of
from cbir_common.wording import counted
from judging.runs import query_vectors, services
from judging.runs.listing import statuses
from judging.studies import access
from judging.studies.revisions import study_revision
from retrieval.engine import descriptors, methods, rerankers
from retrieval.engine.descriptors import added
from retrieval.engine.presets import PRESETS

USUAL_METHODS = ("classic", "color", "texture", "shape", "vlad", "dinov2")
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
    imported = query_vectors.imported_for(study)
    offered = {**PRESETS, **{name: descriptors.get(name) for name in descriptors.names()}, **imported}
    usual = [name for name in (*USUAL_METHODS, *added.names(), *imported) if name in offered]
    queries = services.active_queries(study).aggregate(all=Count("pk"), pictures=Count("blob"))
    page = page_of(
        request,
        services.listed_runs(study).select_related("job").order_by("withdrawn", "-pk"),
        RUNS_ON_A_PAGE,
    )
    engines = list(study.engines.annotate(run_count=Count("runs", filter=Q(runs__withdrawn=False))))
    no_methods = not study.runs.exclude(method="").exists()
    context = {
        "study": study,
        "revision": study_revision(study),
        "page": page,
        "statuses": statuses(study, list(page), queries["all"]),
        "query_count": queries["all"],
        "engines": engines,
        "engines_lead": no_methods
        and (engines or queries["all"] > queries["pictures"] or not study.last_image_id),
        "usual": [(name, offered[name]) for name in usual],
        "others": [(name, method) for name, method in offered.items() if name not in usual],
        "imported": imported,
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
