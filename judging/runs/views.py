from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.web import Request, back
from cbir_common.wording import counted
from judging.runs import services
from judging.studies import access
from judging.studies.revisions import study_revision
from retrieval.engine import descriptors, methods, rerankers
from retrieval.engine.presets import PRESETS

USUAL_METHODS = ("classic", "color", "texture", "shape", "vlad", "dinov2")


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
    answered = Count("rankings", filter=Q(rankings__query__withdrawn=False))
    offered = {**PRESETS, **{name: descriptors.get(name) for name in descriptors.names()}}
    context = {
        "study": study,
        "revision": study_revision(study),
        "runs": study.runs.select_related("job").annotate(answered=answered).order_by("withdrawn", "-pk"),
        "query_count": services.active_queries(study).count(),
        "usual": [(name, offered[name]) for name in USUAL_METHODS],
        "others": [(name, method) for name, method in offered.items() if name not in USUAL_METHODS],
        "rerankers": [rerankers.get(name) for name in rerankers.names()],
    }
    return render(request, "runs/list.html", context)


@require_POST
def withdraw(request: Request, study_id: int, run_id: int) -> HttpResponse:
    run = get_object_or_404(access.any_study_for(request.user, study_id).runs, pk=run_id)
    services.withdraw_run(run, request.user, "restore" not in request.POST)
    return back(request)
