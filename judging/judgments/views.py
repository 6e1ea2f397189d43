"""The assessor's pages. Nothing here may tell an image's name, id, rank or run, or a colleague's verdict."""

import uuid
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.paging import keyset_page
from cbir_common.web import Request, json_body
from judging.judgments import marks, queue, recording, tiles, work
from judging.judgments.models import NO_PICTURE, Source
from judging.studies import access, models
from judging.studies.models import Role, Study, Topic
from retrieval.collections import blobs, pictures
from retrieval.collections.models import Blob
from retrieval.search.inputs import crops

HISTORY_PAGE = 48
SAME_START = 80
BRIEFING_PARTS = ("criteria", "headline")
NO_RESULTS = "There is nothing to judge yet, because no run has returned any pictures."


def _topic(request: Request, study_id: int, topic_id: int) -> Topic:
    return access.topic_for(request.user, study_id, topic_id, Role.ASSESSOR)


def next_topic(request: Request, study_id: int) -> HttpResponse:
    """The first topic of the study with work for this person, or else why there is none."""
    study = access.study_for(request.user, study_id, Role.ASSESSOR)
    topic_id = work.first_open_topic(request.user.pk, study.pk)
    if topic_id:
        return redirect("judge", study_id, topic_id)
    reason, page_name = _why_idle(request.user, study)
    messages.info(request, reason)
    if access.role_in(request.user, study.pk) != Role.ASSESSOR:
        return redirect(page_name, study.pk)
    return redirect("judge-queue")


def _has_pool(study: Study) -> bool:
    return queue.items_in(study.pk).filter(pooled=True).exists()


def _way_out(user: User, study_id: int) -> str:
    is_assessor = access.role_in(user, study_id) == Role.ASSESSOR
    return reverse("judge-queue") if is_assessor else reverse("study-judging", args=[study_id])


def _why_idle(user: User, study: Study) -> tuple[str, str]:
    """The reason, and the name of the page on which a researcher mends it."""
    if not study.topics.exists():
        return "There is nothing to judge yet, because the study has no queries.", "topics"
    if not _has_pool(study):
        return NO_RESULTS, "runs"
    if user.pk in study.set_aside:
        return f"Your work in “{study}” is set aside, so you get no more.", "team-judges"
    return f"Nothing is left for you to judge in “{study}”.", "study-judging"


def briefing(topic: Topic) -> dict[str, Any]:
    """A topic of one query is that query: its text is the headline, or its picture is shown large."""
    criteria = models.current_criteria(topic)
    queries = list(topic.queries.filter(withdrawn=False)[:24])
    query = queries[0] if len(queries) == 1 else None
    headline = query.text if query and not query.blob_id else ""
    return {
        "topic": topic,
        "study": topic.study,
        "word": "query" if query else "topic",
        "query": query,
        "queries": [] if query else queries,
        "headline": headline,
        "cover": next((one for one in queries if one.blob_id), None),
        # A query that came without a topic gave it its own text as a title.
        "has_own_title": not headline or not topic.title.startswith(headline[:SAME_START]),
        "examples": criteria.examples.all(),
        "counter_examples": criteria.counter_examples.all(),
        "no_picture": NO_PICTURE,
    }


def _addresses(topic: Topic) -> dict[str, Any]:
    names = {"url": "judge", "page": "judge-page", "renew": "judge-renew"}
    urls = {key: reverse(name, args=[topic.study_id, topic.pk]) for key, name in names.items()}
    return urls | {"title": topic.title, "version": topic.criteria_version, "countsFrom": topic.counts_from}


def _judging(request: Request, topic: Topic) -> dict[str, Any]:
    sent_back = queue.is_starting_over(request.user, topic)
    way_out = _way_out(request.user, topic.study_id)
    return briefing(topic) | {"sent_back": sent_back, "addresses": _addresses(topic), "way_out": way_out}


@ensure_csrf_cookie
def judge(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    context = _judging(request, topic := _topic(request, study_id, topic_id))
    onward = bool(context["query"]) or topic.study.turns.exists()
    if not topic.items.filter(pooled=True).exists():
        own_reason = "No run has returned any pictures for this topic."
        context["why_empty"] = own_reason if _has_pool(topic.study) else NO_RESULTS
    return render(request, "judgments/judge.html", context | {"onward": onward, "no_results": NO_RESULTS})


def _shown_pages(request: Request) -> list[uuid.UUID]:
    try:
        return [uuid.UUID(page) for page in json_body(request).get("showing", [])[:50]]
    except (TypeError, ValueError, AttributeError, KeyError) as error:
        raise InputError("“showing” must be a list of page ids.") from error


@require_POST
def page(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    """With `onward`, the page may be of another topic, which then comes with its briefing."""
    topic, showing = _topic(request, study_id, topic_id), _shown_pages(request)
    if not json_body(request).get("onward"):
        return JsonResponse(queue.page_for(request.user, topic, showing))
    topic, answer, topics_left = queue.page_onward(request.user, topic, showing)
    if topic.pk != topic_id:
        context: dict[str, Any] = _judging(request, topic) | {"topics_left": topics_left}
        parts = {part: render_to_string(f"judgments/{part}.html", context) for part in BRIEFING_PARTS}
        answer["topic"] = context["addresses"] | {"parts": parts}
    return JsonResponse(answer)


@require_POST
def renew(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    """Also tells an open grid what has changed under it."""
    topic = _topic(request, study_id, topic_id)
    if showing := _shown_pages(request):
        queue.renew(request.user, topic.study, showing)
    return JsonResponse(
        {"version": topic.criteria_version, "judged": queue.judged_by(request.user, topic).count()}
    )


@ensure_csrf_cookie
def history(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = _topic(request, study_id, topic_id)
    judged = queue.judged_by(request.user, topic)
    if (verdict := request.GET.get("verdict")) in marks.VERDICTS:
        judged = judged.filter(verdict=verdict)
    page = keyset_page(request, judged, ["-judged", "token"], HISTORY_PAGE)
    shown = tiles.described(judged.filter(pk__in=[tile.pk for tile in page]).order_by("-judged", "token"))
    context = {"page": page, "tiles": shown, "way_out": _way_out(request.user, study_id)}
    return render(request, "judgments/history.html", briefing(topic) | context)


def tile_file(request: Request, token: uuid.UUID, size: str) -> HttpResponse:
    found = work.picture_of(request.user.pk, token)
    if not found or not (found[-1] or request.user.is_superuser):
        raise Http404
    digest, address, problem, _ = found
    response = pictures.respond(digest, problem, size)
    if absence := tiles.absence(digest, address, problem):
        response["Relevue-Picture"] = absence
    return response


def example_file(request: Request, study_id: int, topic_id: int, digest: str, size: str) -> HttpResponse:
    topic = _topic(request, study_id, topic_id)
    versions = topic.criteria_versions
    uses = (
        topic.queries.filter(blob=digest),
        versions.filter(examples=digest),
        versions.filter(counter_examples=digest),
    )
    if not any(use.exists() for use in uses):
        raise Http404
    if region := crops.region_of(request.GET.get("region", "")):
        # Any other crop would cost a new decoding.
        if list(region) not in topic.queries.filter(blob=digest).values_list("region", flat=True):
            raise Http404
        return crops.respond(Blob.objects.get(pk=digest), region)
    return blobs.respond(digest, size)


@require_POST
def save_blind(request: Request) -> HttpResponse:
    sent = marks.posted(request, lambda fields: (uuid.UUID(fields["tile"]), marks.read_mark(fields)))
    return JsonResponse(recording.record_blind(request.user, sent).answer())


@require_POST
def save_open(request: Request, study_id: int, topic_id: int, source: Source) -> HttpResponse:
    topic = access.topic_for(request.user, study_id, topic_id)
    sent = marks.posted(request, marks.read_image_mark)
    receipt = recording.record(topic, sent, request.user, source)
    return saved_labels(topic, sent, receipt, Q(disputed=True) if source == Source.ADJUDICATION else None)


def saved_labels(topic: Topic, sent: marks.Marks, receipt: marks.Receipt, counted: Q | None) -> HttpResponse:
    """`counted` selects the topic's images whose number the page shows."""
    items = topic.items.filter(image__in=[image_id for image_id, _ in sent])
    answer = receipt.answer() | {"labels": {item.image_id: item.verdict for item in items}}
    if counted:
        answer["count"] = queue.items_in(topic.study_id).filter(counted, topic=topic).count()
    return JsonResponse(answer)
