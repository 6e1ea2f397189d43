"""The assessor's pages. Nothing here may tell an image's name, id, rank or run, or a colleague's verdict."""

import uuid
from typing import Any

from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.paging import keyset_page
from cbir_common.web import Request, json_body
from judging.judgments import marks, queue, recording
from judging.judgments.models import Assignment, Source, verdict_names
from judging.studies import access, models
from judging.studies.models import Role, Topic
from retrieval.collections import blobs
from retrieval.collections.models import Blob
from retrieval.search.inputs import crops

HISTORY_PAGE = 48


def _topic(request: Request, study_id: int, topic_id: int) -> Topic:
    return access.topic_for(request.user, study_id, topic_id, Role.ASSESSOR)


def next_topic(request: Request, study_id: int) -> HttpResponse:
    """The first topic of the study with work for this person, or else their queue."""
    listed = list(access.study_for(request.user, study_id, Role.ASSESSOR).topics.all())
    progress = queue.progress(request.user, listed)
    topic = next((topic for topic in listed if progress[topic.pk].left), None)
    return redirect("judge", study_id, topic.pk) if topic else redirect("judge-queue")


def briefing(topic: Topic) -> dict[str, Any]:
    criteria = models.current_criteria(topic)
    return {
        "topic": topic,
        "study": topic.study,
        "queries": topic.queries.filter(withdrawn=False)[:24],
        "examples": criteria.examples.all(),
        "counter_examples": criteria.counter_examples.all(),
    }


@ensure_csrf_cookie
def judge(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = _topic(request, study_id, topic_id)
    context = briefing(topic) | {"sent_back": queue.is_starting_over(request.user, topic)}
    return render(request, "judgments/judge.html", context)


def _shown_pages(request: Request) -> list[uuid.UUID]:
    try:
        return [uuid.UUID(page) for page in json_body(request).get("showing", [])[:50]]
    except (TypeError, ValueError, AttributeError, KeyError) as error:
        raise InputError("“showing” must be a list of page ids.") from error


@require_POST
def page(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = _topic(request, study_id, topic_id)
    return JsonResponse(queue.page_for(request.user, topic, _shown_pages(request)))


@require_POST
def renew(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    """Also tells an open grid what has changed under it."""
    topic = _topic(request, study_id, topic_id)
    queue.renew(request.user, topic, _shown_pages(request))
    return JsonResponse(
        {"version": topic.criteria_version, "judged": queue.judged_by(request.user, topic).count()}
    )


@ensure_csrf_cookie
def history(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = _topic(request, study_id, topic_id)
    judged = queue.judged_by(request.user, topic)
    if (verdict := request.GET.get("verdict")) in marks.VERDICTS:
        judged = judged.filter(verdict=verdict)
    context = {
        "page": keyset_page(request, judged, ["-judged", "token"], HISTORY_PAGE),
        "verdicts": verdict_names(topic.study).items(),
    }
    return render(request, "judgments/history.html", briefing(topic) | context)


def tile_file(request: Request, token: uuid.UUID, size: str) -> HttpResponse:
    mine = Assignment.objects.filter(assessor=request.user, token=token)
    if not (found := mine.values_list("topic__study", "item__image__blob").first()):
        raise Http404
    study_id, digest = found
    access.require(request.user, study_id, Role.ASSESSOR)
    return blobs.respond(digest, size)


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
    return saved_labels(topic, sent, recording.record(topic, sent, request.user, source))


def saved_labels(topic: Topic, sent: marks.Marks, receipt: marks.Receipt) -> HttpResponse:
    items = topic.items.filter(image__in=[image_id for image_id, _ in sent])
    return JsonResponse(receipt.answer() | {"labels": {item.image_id: item.verdict for item in items}})
