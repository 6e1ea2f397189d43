"""An assessor's work in all studies."""

from collections import defaultdict

from django.db.models import Prefetch, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import render

from cbir_common.web import Request
from judging.judgments import queue
from judging.regions import queue as drawing_queue
from judging.studies import access
from judging.studies.models import Kind, Query, Role, Topic


def my_queue(request: Request) -> HttpResponse:
    studies = list(access.studies_of(request.user, Role.ASSESSOR).order_by("-pk").prefetch_related("topics"))
    listed = [topic for study in studies if study.kind == Kind.RELEVANCE for topic in study.topics.all()]
    pictured = Query.objects.filter(withdrawn=False).exclude(blob=None)[:3]
    prefetch_related_objects(listed, Prefetch("queries", pictured, "cover_queries"))
    progress = queue.progress(request.user, listed)
    work: dict[int, list[tuple[Topic | None, queue.Progress]]] = defaultdict(list)
    for topic in listed:
        if progress[topic.pk].total:
            work[topic.study_id].append((topic, progress[topic.pk]))
    for study in studies:
        if study.kind == Kind.REGIONS and (drawn := drawing_queue.progress(study, request.user)).total:
            work[study.pk].append((None, drawn))
    shown = [(study, work[study.pk]) for study in studies if work[study.pk]]
    return render(request, "judgments/queue.html", {"studies": shown})
