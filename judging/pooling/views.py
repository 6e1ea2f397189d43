from typing import Any

import numpy as np
from django.contrib import messages
from django.db.models import Count, QuerySet
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.web import Request, cleaned, page_of
from cbir_common.wording import some
from judging.evaluation.pooling import strategies
from judging.judgments import queue
from judging.judgments.models import PoolItem
from judging.pooling import descriptors, figures, services
from judging.pooling.forms import ReplayForm, StrategyForm
from judging.pooling.models import Replay
from judging.pooling.reuse import reuse_of
from judging.scoring.run_sets import RunSet, run_set_of
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import study_state_of
from judging.scoring.stopping_advice import advice_of
from judging.scoring.topic_order import is_sampled
from judging.scoring.topic_tables import Ids
from judging.studies import access
from judging.studies.models import Role
from judging.studies.revisions import study_revision

TOPICS_A_PAGE = 60


def strategy(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(
        request.user, study_id, Role.OWNER if request.method == "POST" else Role.RESEARCHER
    )
    form = StrategyForm(study, request.POST or None, initial=model_to_dict(study, StrategyForm.base_fields))
    if form.is_valid():
        services.choose_strategy(study, **form.cleaned_data)
        messages.success(request, "Saved. Pages that are already handed out stay as they are.")
        return redirect("pooling", study.pk)
    revision, study_state = study_revision(study), study_state_of(study)
    run_set, scorecard = study_state.run_set, Scorecard.of(study_state)
    find, order = request.GET.get("find", "").strip(), request.GET.get("order", "")
    page = page_of(request, _listed(run_set, find, order), TOPICS_A_PAGE)
    wanting = queue.wanting().filter(topic__study=study)
    chosen = strategies.get(study.strategy)
    context = {
        "study": study,
        "revision": revision,
        "run_set": run_set,
        "form": form,
        "strategy": chosen,
        "indexes": descriptors.usable_indexes(study.collection_id) if chosen.guided else [],
        "rows": _rows(scorecard, page.object_list, wanting),
        "page": page,
        "searchable": len(run_set.tables) > TOPICS_A_PAGE,
        "find": find,
        "order": order,
        "waiting": wanting.count(),
        "measure": scorecard.measure.name,
        "advice": advice_of(scorecard, scorecard.measure.name),
        "models": some(study_state.models),
        "is_sampled": is_sampled(study),
        "unchecked": scorecard.kind == "unchecked",
        "best": strategies.BEST,
    }
    return render(request, "pooling/strategy.html", context)


def _listed(run_set: RunSet, find: str, order: str) -> Ids:
    wanted, counts = find.casefold(), run_set.counts
    places = np.flatnonzero([wanted in title.casefold() for title in run_set.titles()])
    keys = {"unjudged": counts.share, "pool": -counts.pool}.get(order)
    return places if keys is None else places[np.argsort(keys[places], kind="stable")]


def _rows(scorecard: Scorecard, places: Any, wanting: QuerySet[PoolItem]) -> list[dict[str, Any]]:
    run_set = scorecard.run_set
    listed = wanting.filter(topic__in=run_set.topic_ids[places].tolist())
    waiting = dict(listed.values_list("topic").annotate(count=Count("*")))
    low, high = scorecard.topic_limits[:, :, places] if scorecard.outlook else np.zeros((2, 1, len(places)))
    return [
        {
            "table": run_set.tables[at],
            "pool": run_set.counts.pool[at],
            "share": run_set.counts.share[at],
            "waiting": waiting.get(run_set.tables[at].topic_id, 0),
            "kind": scorecard.topic_kinds[at],
            "width": width,
        }
        for at, width in zip(places, (high - low).mean(axis=0), strict=True)
    ]


def reusability(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    revision, run_set = study_revision(study), run_set_of(study)
    rows = reuse_of(run_set) if len(run_set.runs) > 1 else []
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
