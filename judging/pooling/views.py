from django.contrib import messages
from django.db.models import Count
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.web import Request, cleaned
from judging.evaluation.pooling import strategies
from judging.judgments import queue
from judging.pooling import descriptors, figures, services
from judging.pooling.forms import ReplayForm, StrategyForm
from judging.pooling.models import Replay
from judging.scoring import stopping_advice
from judging.scoring.estimating import outlook_of
from judging.scoring.run_sets import run_set_of
from judging.studies import access
from judging.studies.models import Role
from judging.studies.revisions import study_revision


def strategy(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(
        request.user, study_id, Role.OWNER if request.method == "POST" else Role.RESEARCHER
    )
    form = StrategyForm(request.POST or None, initial=model_to_dict(study, StrategyForm.base_fields))
    if form.is_valid():
        services.choose_strategy(study, **form.cleaned_data)
        messages.success(request, "Saved. Pages that are already handed out stay as they are.")
        return redirect("pooling", study.pk)
    revision, run_set = study_revision(study), run_set_of(study)
    outlook = outlook_of(run_set)
    waiting = dict(queue.wanting().filter(topic__study=study).values_list("topic").annotate(count=Count("*")))
    scores = dict(zip(outlook.topics, outlook.estimates.topics, strict=True)) if outlook else {}
    rows = [
        {
            "topic": topic,
            "pool": len(table.pool),
            "share": table.pool_judged / max(len(table.pool), 1),
            "waiting": waiting.get(topic.pk, 0),
            "kind": (one := scores.get(topic)) and one.kind,
            "width": one and (one.high - one.low).mean(),
        }
        for topic, table in zip(run_set.topics, run_set.tables, strict=True)
    ]
    chosen = strategies.get(study.strategy)
    context = {
        "study": study,
        "revision": revision,
        "run_set": run_set,
        "form": form,
        "strategy": chosen,
        "indexes": descriptors.usable_indexes(study.collection_id) if chosen.guided else [],
        "rows": rows,
        "waiting": sum(waiting.values()),
        "outlook": outlook,
        "verdict": outlook and stopping_advice.verdict(outlook),
    }
    return render(request, "pooling/strategy.html", context)


def reusability(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    revision, run_set = study_revision(study), run_set_of(study)
    rows = services.reuse_of(run_set) if len(run_set.runs) > 1 else []
    context = {
        "study": study,
        "revision": revision,
        "run_set": run_set,
        "rows": rows,
        "worst": max(rows, key=lambda row: row.fall, default=None),
        "chart": figures.falls(rows),
    }
    return render(request, "pooling/reusability.html", context)


@require_POST
def top_up(request: Request, study_id: int, run_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    services.top_up(get_object_or_404(study.runs, pk=run_id), wanted="cancel" not in request.POST)
    return redirect("pooling-reusability", study.pk)


def replay(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if request.method == "POST":
        services.queue_replay(study, cleaned(ReplayForm(request.POST))["repeats"], request.user)
        return redirect("pooling-replay", study.pk)
    context = {"study": study, "revision": study_revision(study), "form": ReplayForm()}
    context["replayable"] = len(services.replayable(run_set_of(study)))
    if last := Replay.objects.filter(study=study).first():
        context |= {"replay": last, **figures.of_replay(last.results)}
    return render(request, "pooling/replay.html", context)
