from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Count, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from judging.judgments import labels, marks, queue
from judging.judgments.models import Assignment, Judgment, PoolItem, Source, Verdict, history
from judging.judgments.views import saved_labels
from judging.results.scores import board_of
from judging.studies import access
from judging.studies.models import MAX_DEPTH, JudgeKey, Role, Study, Topic
from judging.team import agreement, judges, quality, workload
from judging.team.votes import names_of, votes_of
from retrieval.web import Request, back, cleaned, page_of

SIGNS: dict[str, str] = {Verdict.RELEVANT: "✓", Verdict.NOT_RELEVANT: "✕", Verdict.CANNOT_JUDGE: "?"}
USUAL_DEPTHS = (5, 10, 20, 34, 50, 100)
PAIRS_SHOWN = 100


class Depth(forms.Form):
    depth = forms.IntegerField(min_value=1, max_value=MAX_DEPTH, required=False)


class AuditSize(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=2000, label="Images")


class Choice(forms.Form):
    topic = forms.IntegerField(required=False, min_value=0, max_value=2**62)


def members(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id)
    records = quality.records(study, votes_of(study))
    roles = dict(study.memberships.values_list("user", "role"))
    aside = study.judges.filter(counts=False, origin="").values_list("user", flat=True)
    people = User.objects.filter(pk__in=[*roles, *records, *aside]).order_by("username")
    context = {
        "study": study,
        "people": [(user, roles.get(user.pk), records[user.pk]) for user in people],
        "roles": Role.choices,
        "is_owner": access.role_in(request.user, study_id) == Role.OWNER,
        "unused": study.invitations.filter(used=None, expires__gt=timezone.now()).count(),
        "disputed": queue.items_in(study.pk).filter(disputed=True).count(),
    }
    return render(request, "team/members.html", context)


@require_POST
def set_aside(request: Request, study_id: int, user_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    judges.switch(judges.person(study, get_object_or_404(User, pk=user_id)), counts="restore" in request.POST)
    return back(request)


def workload_page(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    chosen = cleaned(Depth(request.GET))["depth"] or study.depth
    pace = workload.measured_pace(study)
    costs = workload.costs(study, sorted({*USUAL_DEPTHS, study.depth, chosen}), pace)
    context = {
        "study": study,
        "costs": costs,
        "measured": pace,
        "chosen": next(c for c in costs if c.depth == chosen),
    }
    return render(request, "team/workload.html", context)


def agreement_page(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    votes, board = votes_of(study), board_of(study)
    topics, overall = agreement.by_topic(study, votes)
    pairs = agreement.by_pair(votes)
    viewpoints = agreement.viewpoints(study, board, votes) if pairs else []
    context = {
        "study": study,
        "board": board,
        "topics": topics,
        "overall": overall,
        "pairs": page_of(request, pairs, PAIRS_SHOWN),
        "viewpoints": viewpoints,
        "dissent": [viewpoint for viewpoint in viewpoints if not viewpoint.same_leader],
    }
    return render(request, "team/agreement.html", context)


def _chosen_topic(request: Request, study: Study, counted: Q) -> dict[str, Any]:
    items = queue.items_in(study.pk).filter(counted, topic=OuterRef("pk")).values("topic")
    topics = list(study.topics.annotate(count=Coalesce(items.annotate(count=Count("*")).values("count"), 0)))
    wanted = cleaned(Choice(request.GET))["topic"]
    ordered = sorted(topics, key=lambda topic: (topic.pk != wanted, not topic.count))
    return {"study": study, "topics": topics, "topic": ordered[0] if ordered else None}


def _ruling_tiles(request: Request, topic: Topic, items: QuerySet[PoolItem]) -> dict[str, Any]:
    page = page_of(request, items.filter(topic=topic).select_related("image"), 48)
    judgments = Judgment.objects.filter(item__in=[item.pk for item in page])
    standing = labels.standings(judgments, labels.Rules.of(topic.pk))
    names = names_of({judge for one in standing.values() for judge in one.verdicts})
    noted = judgments.exclude(note="").order_by("pk").values_list("item", "assessor", "note")
    notes: dict[tuple[int, JudgeKey], str] = {
        (item_id, user_id): f": “{note}”" for item_id, user_id, note in noted
    }
    tiles = []
    for item in page:
        one = standing[item.pk]
        remarks = [
            f"{SIGNS[said]} {names[judge]}{notes.get((item.pk, judge), '')}"
            for judge, said in one.verdicts.items()
        ]
        remarks += [f"{SIGNS[one.audit]} audit"] if one.audit else []
        tiles.append({"image": item.image, "item": item, "mine": one.ruling, "remarks": remarks})
    return {"page": page, "tiles": tiles}


@ensure_csrf_cookie
def adjudication(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    context = _chosen_topic(request, study, Q(disputed=True))
    if topic := context["topic"]:
        ruled = Judgment.objects.filter(item__topic=topic, source=Source.ADJUDICATION).values("item")
        items = queue.items_in(study.pk).filter(
            Q(pk__in=ruled, gold=False) if "ruled" in request.GET else Q(disputed=True)
        )
        context |= _ruling_tiles(request, topic, items.order_by("pk"))
    noted = history(study).filter(note__gt="").order_by("-pk")
    context["notes"] = noted.prefetch_related("assessor", "item__image", "item__topic")[:30]
    return render(request, "team/adjudication.html", context)


@ensure_csrf_cookie
def gold(request: Request, study_id: int) -> HttpResponse:
    context = _chosen_topic(request, access.study_for(request.user, study_id), Q(gold=True))
    if topic := context["topic"]:
        items = queue.items_in(topic.study_id).filter(Q(pooled=True) | Q(gold=True))
        context |= _ruling_tiles(request, topic, items.order_by("-gold", "overlap_draw"))
        for tile in context["tiles"]:
            tile["mine"] = tile["mine"] if tile["item"].gold else ""
    return render(request, "team/gold.html", context)


@require_POST
def save_gold(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = access.topic_for(request.user, study_id, topic_id)
    sent = marks.posted(request, marks.read_image_mark)
    quality.set_gold(topic, sent, request.user)
    return saved_labels(topic, sent)


def audit(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if request.method == "POST":
        quality.draw_audit(study, request.user, cleaned(AuditSize(request.POST))["count"])
        return redirect("team-audit", study.pk)
    waiting = Assignment.objects.filter(
        topic__study=study, audit=True, verdict="", lease_ends__gt=timezone.now()
    )
    context = {
        "study": study,
        "result": quality.audit_result(votes_of(study)),
        "waiting": waiting.filter(assessor=request.user).count(),
    }
    return render(request, "team/audit.html", context)
