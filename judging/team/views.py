from collections.abc import Iterable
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

from cbir_common.paging import keyset_page
from cbir_common.web import Request, back, cleaned, page_of
from judging.judgments import labels, marks, queue
from judging.judgments.models import Judgment, PoolItem, Source, Verdict, history
from judging.judgments.views import saved_labels
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import study_state_of
from judging.setup import judges
from judging.studies import access
from judging.studies.models import MAX_DEPTH, Judge, JudgeKey, Role, Study, Topic
from judging.team import agreement, quality, workload
from judging.team.votes import counted_votes, names_of, votes_of

SIGNS: dict[str, str] = {Verdict.RELEVANT: "✓", Verdict.NOT_RELEVANT: "✕", Verdict.CANNOT_JUDGE: "?"}
USUAL_DEPTHS = (5, 10, 20, 34, 50, 100)
PAIRS_SHOWN = 100
TILES_SHOWN = 48


class Depth(forms.Form):
    depth = forms.IntegerField(min_value=1, max_value=MAX_DEPTH, required=False)


class AuditSize(forms.Form):
    count = forms.IntegerField(min_value=1, max_value=2000, label="Images")


class Choice(forms.Form):
    topic = forms.IntegerField(required=False, min_value=0, max_value=2**62)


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
        chosen = get_object_or_404(study.judges, user=None, pk=cleaned(Import(request.POST))["judge"])
        judges.switch(chosen, counts="restore" in request.POST)
        return redirect("team-judges", study.pk)
    records = quality.records(study, votes_of(study))
    finished = study.sheets.exclude(finished=None).exclude(image__in=study.withdrawn_images.values("pk"))
    for origin, user_id, count in finished.values_list("origin", "assessor").annotate(count=Count("*")):
        records[origin or user_id].judged = count
    stored = {judge.key: judge for judge in study.judges.select_related("user").order_by("-pk")}
    members = study.memberships.values_list("user", flat=True)
    people = [stored.get(user.pk) or Judge(user=user) for user in _people([*members, *records, *stored])]
    context = {
        "study": study,
        "imports": [(judge, records[key]) for key, judge in stored.items() if judge.origin],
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
    votes, scorecard = counted_votes(study), Scorecard.of(study_state_of(study))
    run_set = scorecard.run_set
    topics, overall = agreement.by_topic(votes)
    pairs = agreement.by_pair(votes)
    viewpoints = agreement.viewpoints(run_set, votes) if pairs else []
    context = {
        "study": study,
        "run_set": run_set,
        "topics": topics,
        "overall": overall,
        "pairs": page_of(request, pairs, PAIRS_SHOWN),
        "viewpoints": viewpoints,
        "names_leaders": (names_leaders := bool(viewpoints) and agreement.leads_as_labelled(scorecard)),
        "dissent": [viewpoint for viewpoint in viewpoints if names_leaders and not viewpoint.same_leader],
    }
    return render(request, "team/agreement.html", context)


def _chosen_topic(request: Request, study: Study, counted: Q) -> dict[str, Any]:
    items = queue.items_in(study.pk).filter(counted, topic=OuterRef("pk")).values("topic")
    topics = list(study.topics.annotate(count=Coalesce(items.annotate(count=Count("*")).values("count"), 0)))
    wanted = cleaned(Choice(request.GET))["topic"]
    ordered = sorted(topics, key=lambda topic: (topic.pk != wanted, not topic.count))
    return {"study": study, "topics": topics, "topic": ordered[0] if ordered else None}


def _ruling_tiles(request: Request, topic: Topic, items: QuerySet[PoolItem], *order: str) -> dict[str, Any]:
    page = keyset_page(
        request, items.filter(topic=topic).select_related("image"), [*order, "pk"], TILES_SHOWN
    )
    # The links to other pages must name the topic, since the default one changes as cases are settled.
    address = request.GET.copy()
    address["topic"] = str(topic.pk)
    request.GET = address  # type: ignore[assignment]
    judgments = Judgment.objects.filter(item__in=[item.pk for item in page])
    tally = labels.tallies(judgments, rules := labels.Rules.of(topic.pk))
    names = names_of({judge for one in tally.values() for judge in one.verdicts})
    noted = judgments.exclude(note="").order_by("pk").values_list("item", "assessor", "note")
    notes: dict[tuple[int, JudgeKey], str] = {
        (item_id, user_id): f": “{note}”" for item_id, user_id, note in noted
    }
    tiles = []
    for item in page:
        one = tally[item.pk]
        remarks = [
            f"{SIGNS[said]} {names[judge]}{notes.get((item.pk, judge), '')}"
            for judge, said in one.verdicts.items()
        ]
        remarks += [f"{SIGNS[one.audit]} audit"] if one.audit else []
        tiles.append({"image": item.image, "item": item, "mine": one.gold or one.ruling, "remarks": remarks})
    return {"page": page, "tiles": tiles, "frozen": request.user.pk in rules.rulings_aside}


@ensure_csrf_cookie
def adjudication(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    context = _chosen_topic(request, study, Q(disputed=True))
    if topic := context["topic"]:
        ruled = Judgment.objects.filter(item__topic=topic, source=Source.ADJUDICATION).values("item")
        items = queue.items_in(study.pk).filter(
            Q(pk__in=ruled, gold=False) if "ruled" in request.GET else Q(disputed=True)
        )
        context |= _ruling_tiles(request, topic, items)
    noted = history(study).filter(note__gt="").order_by("-pk")
    noted = noted.exclude(item__image__in=study.withdrawn_images.values("pk"))
    context["notes"] = noted.prefetch_related("assessor", "item__image", "item__topic")[:30]
    return render(request, "team/adjudication.html", context)


@ensure_csrf_cookie
def gold(request: Request, study_id: int) -> HttpResponse:
    context = _chosen_topic(request, access.study_for(request.user, study_id), Q(gold=True))
    if topic := context["topic"]:
        items = queue.items_in(topic.study_id).filter(Q(pooled=True) | Q(gold=True))
        context |= _ruling_tiles(request, topic, items, "-gold", "overlap_draw")
        for tile in context["tiles"]:
            tile["mine"] = tile["mine"] if tile["item"].gold else ""
    return render(request, "team/gold.html", context)


@require_POST
def save_gold(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = access.topic_for(request.user, study_id, topic_id)
    sent = marks.posted(request, marks.read_image_mark)
    return saved_labels(topic, sent, quality.set_gold(topic, sent, request.user))


def audit(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if request.method == "POST":
        quality.draw_audit(study, request.user, cleaned(AuditSize(request.POST))["count"])
        return redirect("team-audit", study.pk)
    context = {
        "study": study,
        "result": quality.audit_result(votes_of(study)),
        "waiting": quality.waiting_audits(study, request.user),
    }
    return render(request, "team/audit.html", context)
