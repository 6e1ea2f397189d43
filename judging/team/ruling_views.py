"""The pages on which researchers overrule the assessors: adjudication and gold."""

from typing import Any

from django import forms
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from cbir_common.paging import keyset_page
from cbir_common.web import Request, cleaned
from judging.judgments import labels, marks, queue
from judging.judgments.models import Judgment, PoolItem, Source, history
from judging.judgments.tiles import choices
from judging.judgments.views import saved_labels
from judging.setup.topic_lists import MOST_CHOICES, matching
from judging.studies import access
from judging.studies.models import JudgeKey, Study, Topic
from judging.team import quality
from judging.team.votes import names_of
from retrieval.collections.catalogue import TITLE, field_values

TILES_SHOWN = 48


class Choice(forms.Form):
    topic = forms.IntegerField(required=False, min_value=0, max_value=2**62)


def _chosen_topic(request: Request, study: Study, counted: Q) -> dict[str, Any]:
    """Where not all fit in the chooser, those with counted images come first."""
    items = queue.items_in(study.pk).filter(counted, topic=OuterRef("pk")).values("topic")
    every = study.topics.annotate(count=Coalesce(items.annotate(count=Count("*")).values("count"), 0))
    found = matching(every, words := request.GET.get("find", ""))
    topics: list[Any] = list(found[: MOST_CHOICES + 1])
    if is_long := len(topics) > MOST_CHOICES:
        having = list(found.filter(Exists(items))[:MOST_CHOICES])
        topics = list(dict.fromkeys(having + topics))[:MOST_CHOICES]
    wanted = every.filter(pk=cleaned(Choice(request.GET))["topic"] or 0).first()
    topic = wanted or max(topics, key=lambda one: bool(one.count), default=None) or every.first()
    after = topics.index(topic) if topic in topics else 0
    return {
        "study": study,
        "topics": topics if topic in topics else [topic, *topics],
        "topic": topic,
        "next_topic": next((one for one in topics[after:] + topics if one.count and one != topic), None),
        "narrows": is_long or words,
        "unmatched": words and not topics,
    }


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
    noted = judgments.exclude(note="").order_by("pk").values_list("item", "assessor", "verdict", "note")
    notes: dict[tuple[int, JudgeKey, str], str] = {
        (item_id, user_id, said): f": “{note}”" for item_id, user_id, said, note in noted
    }
    graded = topic.study.is_graded
    signs = {one.verdict: f"{one.badge} ·" if graded else one.sign for one in choices(topic.study)}
    shown_fields = [name for name in topic.study.collection.shown_fields if name != TITLE]
    tiles = []
    for item in page:
        one, item.topic = tally[item.pk], topic
        # Whoever overrules the assessors must see what they saw.
        seen = field_values(shown_fields, item.image.title, item.image.fields)
        remarks = [" · ".join(value for _, value in seen)] if seen else []
        remarks += [
            f"{signs[said]} {names[judge]}{notes.get((item.pk, judge, said), '')}"
            for judge, said in one.verdicts.items()
        ]
        remarks += [f"{signs[one.audit]} audit"] if one.audit else []
        tiles.append({"image": item.image, "item": item, "mine": one.gold or one.ruling, "remarks": remarks})
    return {
        "page": page,
        "tiles": tiles,
        "queries": topic.queries.filter(withdrawn=False)[:4],
        "frozen": request.user.pk in rules.rulings_aside,
    }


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
    return saved_labels(topic, sent, quality.set_gold(topic, sent, request.user), Q(gold=True))
