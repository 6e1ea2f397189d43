from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np
from django import forms
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from cbir_common.web import Request, back, cleaned, page_of
from judging.judgments import queue
from judging.judgments.pace import measured_pace
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import study_state_of
from judging.setup import judges, topic_lists
from judging.studies import access
from judging.studies.models import MAX_DEPTH, Judge, JudgeKey, Role, Study
from judging.team import agreement, quality, workload
from judging.team.votes import Votes, names_of, votes_of

USUAL_DEPTHS = (5, 10, 20, 34, 50, 100)
PAIRS_SHOWN = 100
TOPICS_SHOWN = 50
TOPICS_NAMED = 5
RESCORED_UNASKED = 200_000
"""With more votes, scoring every run once for each judge waits for a click."""


class Depth(forms.Form):
    depth = forms.IntegerField(min_value=1, max_value=MAX_DEPTH, required=False)


class AuditSize(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=2000, label="Pictures")


class Import(forms.Form):
    judge = forms.IntegerField(min_value=0, max_value=2**62)


def _people(keys: Iterable[JudgeKey]) -> QuerySet[User]:
    return User.objects.filter(pk__in=[key for key in keys if isinstance(key, int)]).order_by("username")


def members(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id)
    records = quality.records(study, votes_of(study))
    roles = dict(study.memberships.values_list("user", "role"))
    aside = study.set_aside
    context = {
        "study": study,
        "people": [
            (user, roles.get(user.pk), records[user.pk]) for user in _people([*roles, *records, *aside])
        ],
        "aside": aside,
        "roles": Role.choices,
        "is_owner": access.role_in(request.user, study_id) == Role.OWNER,
        "unused": study.invitations.filter(used=None, expires__gt=timezone.now()).count(),
        "disputed": queue.items_in(study.pk).filter(disputed=True).count(),
    }
    return render(request, "team/members.html", context)


def judges_page(request: Request, study_id: int) -> HttpResponse:
    """Whoever may import may take an import back. Only an owner sets a person's work aside."""
    study = access.any_study_for(request.user, study_id)
    if request.method == "POST":
        chosen = get_object_or_404(
            study.judges, user=None, arrival="", pk=cleaned(Import(request.POST))["judge"]
        )
        judges.switch(chosen, counts="restore" in request.POST)
        return redirect("team-judges", study.pk)
    records = quality.records(study, votes_of(study))
    finished = study.sheets.exclude(finished=None).exclude(image__in=study.withdrawn_images.values("pk"))
    for origin, user_id, count in finished.values_list("origin", "assessor").annotate(count=Count("*")):
        records[origin or user_id].judged = count
    stored = {
        judge.key: judge for judge in study.judges.filter(arrival="").select_related("user").order_by("-pk")
    }
    members = study.memberships.values_list("user", flat=True)
    people = [stored.get(user.pk) or Judge(user=user) for user in _people([*members, *records, *stored])]
    named = {key: records[key].topic_ids[:TOPICS_NAMED] for key, judge in stored.items() if judge.origin}
    topics = study.topics.only("title", "study").in_bulk([pk for some in named.values() for pk in some])
    context = {
        "study": study,
        "imports": [(stored[key], records[key], [topics[pk] for pk in some]) for key, some in named.items()],
        "people": [(judge, records[judge.key]) for judge in people],
    }
    return render(request, "team/judges.html", context)


@require_POST
def set_aside(request: Request, study_id: int, user_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    judge = judges.person(study, get_object_or_404(User, pk=user_id))
    work = "rulings_count" if "rulings" in request.POST else "counts"
    judges.switch(judge, **{work: "restore" in request.POST})
    return back(request)


def workload_page(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    chosen = cleaned(Depth(request.GET))["depth"] or study.depth
    pace = measured_pace(study)
    costs = workload.costs(study, sorted({*USUAL_DEPTHS, study.depth, chosen}), pace)
    context = {
        "study": study,
        "costs": costs,
        "measured": pace,
        "sampled": any(cost.estimated for cost in costs),
        "chosen": next(c for c in costs if c.depth == chosen),
    }
    return render(request, "team/workload.html", context)


def agreement_page(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    votes = votes_of(study)
    # A name changes when its account is closed, which no revision tells.
    names = frozenset(names_of(set(votes.judges)).items())
    pairs = votes.remember(("pairs", names), partial(agreement.by_pair, votes))
    context = {"study": study, "pairs": Paginator(pairs, PAIRS_SHOWN).get_page(request.GET.get("pairs"))}
    if pairs:
        context["overall"] = votes.remember(study.topic_word, partial(agreement.overall, votes))
        context |= _topic_agreement(request, study, votes)
        if len(votes.said) <= RESCORED_UNASKED or "scores" in request.GET:
            context |= _viewpoints(study, votes, names)
    return render(request, "team/agreement.html", context)


def _topic_agreement(request: Request, study: Study, votes: Votes) -> dict[str, Any]:
    topic_ids, figures = votes.remember("topics", partial(agreement.by_topic, votes))
    is_long = len(topic_ids) > TOPICS_SHOWN
    order = np.argsort(figures[:, 2], kind="stable") if is_long else np.arange(len(topic_ids))
    if words := request.GET.get("find"):
        found = topic_lists.matching(study.topics.all(), words).values_list("pk", flat=True)
        order = order[np.isin(topic_ids[order], list(found))]
    page = page_of(request, order, TOPICS_SHOWN)
    titles = dict(study.topics.filter(pk__in=topic_ids[list(page)].tolist()).values_list("pk", "title"))
    rows = [agreement.row_of(titles[topic_ids[at]], figures[at]) for at in page]
    return {"page": page, "topics": rows, "is_long": is_long}


def _viewpoints(study: Study, votes: Votes, names: Hashable) -> dict[str, Any]:
    scorecard = Scorecard.of(study_state_of(study))
    run_set, measure = scorecard.run_set, scorecard.measure
    key = "viewpoints", names, measure.name, *((run.pk, run.name) for run in run_set.runs)
    viewpoints = votes.remember(key, partial(agreement.viewpoints, run_set, votes, measure))
    names_leaders = bool(viewpoints) and agreement.leads_as_labelled(scorecard)
    return {
        "run_set": run_set,
        "measure": measure,
        "viewpoints": viewpoints,
        "names_leaders": names_leaders,
        "dissent": [viewpoint for viewpoint in viewpoints if names_leaders and not viewpoint.same_leader],
    }


def audit(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if request.method == "POST":
        quality.draw_audit(study, request.user, cleaned(AuditSize(request.POST))["count"])
        return redirect("team-audit", study.pk)
    context = {
        "study": study,
        "result": quality.audit_result(votes_of(study), study.label_rule),
        "waiting": quality.waiting_audits(study, request.user),
    }
    return render(request, "team/audit.html", context)
