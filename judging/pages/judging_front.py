"""The front page of a study's Judging tab: how long it will take, how much to judge, and how far it is."""

from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.web import Request
from judging.judgments import queue, work
from judging.judgments.pace import measured_pace
from judging.pages.design import design_warning
from judging.pages.standing import standing_of
from judging.pooling import rounds
from judging.runs.updates import Updating
from judging.scoring.run_sets import RunSet
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import study_state_of
from judging.scoring.stopping_advice import Advice, advice_of
from judging.studies import access
from judging.studies.models import Role, Study
from judging.studies.revisions import study_revision
from judging.team import workload


def front_page(request: Request, study_id: int) -> HttpResponse:
    if request.method == "POST":
        return _start(request, access.study_for(request.user, study_id, Role.OWNER))
    study = access.study_for(request.user, study_id)
    revision, standing = study_revision(study), standing_of(study)
    has_work = work.first_open_topic(request.user.pk, study.pk) is not None
    if request.GET.get("then") == "judge":
        if standing.planning:
            waiting = render(request, "studies/judging.html", {"study": study, "is_picking": True})
            waiting["Refresh"] = "1"
            return waiting
        return redirect("judge-study" if has_work else "study-judging", study.pk)
    context = {
        "study": study,
        "revision": revision,
        "standing": standing,
        "warning": design_warning(study, standing),
        "has_work": has_work,
        "lease": queue.LEASE,
        "way": rounds.way_of(study),
    }
    try:
        context |= _forecast(study)
    except Updating:
        context["updating"] = True
    return render(request, "studies/judging.html", context)


def _progress(study: Study) -> tuple[RunSet, Advice | None, bool]:
    """The last is whether the estimates have yet to follow the labels, as in a large study."""
    state = study_state_of(study)
    if not (state.run_set.pool_judged and state.run_set.provisional):
        return state.run_set, None, False
    scorecard = Scorecard.of(state)
    is_lagging = not scorecard.outlook or scorecard.outlook.behind > 0
    return state.run_set, advice_of(scorecard, scorecard.measure.name), is_lagging


def _forecast(study: Study) -> dict[str, Any]:
    run_set, advice, is_lagging = _progress(study)
    if not run_set.pool_size:
        return {}
    pace = measured_pace(study)
    [whole] = workload.costs(study, [study.depth], pace)
    unjudged = run_set.pool_size - run_set.pool_judged

    def cost_up_to(percent: int) -> workload.Cost:
        images = max(0, run_set.pool_size * percent / 100 - run_set.pool_judged)
        return replace(whole, judgments=whole.judgments * images / max(unjudged, 1))

    next_budget = rounds.next_budget(run_set, advice)
    return {
        "run_set": run_set,
        "unjudged": unjudged,
        "advice": advice,
        "is_lagging": is_lagging,
        "whole": whole,
        "is_measured": pace is not None,
        "this_round": cost_up_to(study.budget_percent),
        "next_round": cost_up_to(next_budget),
        "can_sample": len(run_set.runs) > 1 and next_budget < 100,
    }


def _start(request: Request, study: Study) -> HttpResponse:
    way, present = request.POST.get("way", ""), rounds.way_of(study)
    budget_before, invites = study.budget_percent, request.POST.get("then") == "invite"
    if way == rounds.EVERYTHING:
        if present != way:
            rounds.judge_everything(study)
    elif way == rounds.UNTIL_CLEAR:
        if present != way or not (invites or standing_of(study).queued):
            run_set, advice, _ = _progress(study)
            if len(run_set.runs) < 2 or not run_set.pool_size:
                raise InputError("An answer needs two finished runs to compare. Add them under Runs.")
            rounds.judge_a_round(study, rounds.next_budget(run_set, advice))
    elif way:
        raise InputError("Choose to judge everything, or until the answer is clear.")
    if invites:
        return redirect("team", study.pk)
    if study.budget_percent != budget_before:
        return redirect(reverse("study-judging", args=[study.pk], query={"then": "judge"}))
    return redirect("judge-study", study.pk)
