from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Prefetch
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, back, cleaned, page_of
from cbir_common.wording import counted
from judging.judgments.views import briefing
from judging.setup import queries, topics
from judging.setup.forms import NewQuery, TopicForm
from judging.setup.query_files import entries_of
from judging.studies import access, models
from judging.studies.models import Query, Role
from judging.studies.revisions import study_revision
from retrieval.collections import blobs, uploads
from retrieval.collections.uploads import named_files
from retrieval.search.inputs import crops

MAX_EXAMPLES = 24


def topic_list(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if request.method == "POST":
        given = cleaned(TopicForm(request.POST))
        return redirect(topics.create_topic(study, given["title"], given["criteria"], request.user))
    active = Query.objects.filter(withdrawn=False)
    listed = study.topics.prefetch_related(Prefetch("queries", active, "active_queries"))
    copies = active.filter(topic__study=study).values_list("copies", "near_copies")
    context = {
        "study": study,
        "revision": study_revision(study),
        "page": page_of(request, listed, 50),
        "form": TopicForm(),
        "copied": sum(bool(exact or near) for exact, near in copies),
    }
    return render(request, "studies/topics.html", context)


def topic_page(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = access.topic_for(request.user, study_id, topic_id)
    context = briefing(topic) | {
        "revision": study_revision(topic.study),
        "form": TopicForm(instance=topic),
        "page": page_of(request, topic.queries.order_by("withdrawn", "pk")),
        "versions": topic.criteria_versions.select_related("author"),
        "previous": topic.study.topics.filter(pk__lt=topic.pk).last(),
        "next": topic.study.topics.filter(pk__gt=topic.pk).first(),
    }
    return render(request, "studies/topic.html", context)


def _examples(request: Request, field: str, current: list[str]) -> list[str]:
    kept = [digest for digest in current if digest not in request.POST.getlist("remove")]
    files = request.FILES.getlist(field)
    if len(kept) + len(files) > MAX_EXAMPLES:
        raise InputError(f"Criteria hold at most {MAX_EXAMPLES} examples and as many counter-examples.")
    return kept + [blobs.store(file, file.size or 0, file.name or "").digest for file in files]


@require_POST
def revise_topic(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = access.topic_for(request.user, study_id, topic_id)
    send_back = "send_back" in request.POST
    if send_back and access.role_in(request.user, study_id) != Role.OWNER:
        raise PermissionDenied("Only an owner of the study can send a topic back for judging.")
    current = models.current_criteria(topic)
    pictures: dict[str, Any] = {
        field: _examples(request, field, list(getattr(current, field).values_list("pk", flat=True)))
        for field in ("examples", "counter_examples")
    }
    topics.revise(topic, request.user, send_back=send_back, **cleaned(TopicForm(request.POST)), **pictures)
    messages.success(request, "The topic is back in the queue." if send_back else "The topic is saved.")
    return redirect(topic)


@require_POST
def delete_topic(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topics.delete_topic(access.topic_for(request.user, study_id, topic_id))
    return redirect("topics", study_id)


@require_POST
def upload_queries(request: Request, study_id: int, topic_id: int | None = None) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    topic = get_object_or_404(study.topics, pk=topic_id) if topic_id is not None else None
    upload = uploads.upload_name(request.user, request.POST.get("upload", ""))
    uploads.receive(upload, named_files(request))
    if not request.POST.get("last"):
        return JsonResponse({})
    try:
        added = queries.add_query_files(study, entries_of(uploads.files(upload)), request.user, topic)
    finally:
        uploads.discard(upload)
    count = len(added.queries)
    messages.success(request, f"{counted(count, 'query') if count else 'No new queries'} added.")
    if added.skipped:
        more = f"; and {len(added.skipped) - 5} more" if len(added.skipped) > 5 else ""
        messages.warning(request, f"Skipped {'; '.join(added.skipped[:5])}{more}.")
    return JsonResponse({"reload": True})


@require_POST
def add_query(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = access.topic_for(request.user, study_id, topic_id)
    given = cleaned(NewQuery(request.POST, request.FILES))
    if sketch := given["sketch"]:
        added = queries.add_sketch(topic, blobs.store(sketch, sketch.size, "The sketch"), request.user)
    elif region := crops.region_of(given["region"]):
        whole = get_object_or_404(topic.queries, pk=given["query"], blob__isnull=False)
        added = queries.add_region(whole, region, request.user)
    elif given["text"]:
        added = queries.add_text(topic, given["text"], request.user)
    else:
        raise InputError("Write the text to search by.")
    messages.success(request, "The query is added." if added else "The topic has that query already.")
    return JsonResponse({})


@require_POST
def change_query(request: Request, study_id: int, query_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    query = get_object_or_404(Query, pk=query_id, topic__study=study)
    flags = {
        name: request.POST[name] == "yes"
        for name in ("withdrawn", "keeps_near_copies")
        if name in request.POST
    }
    queries.change_query(query, request.user, **flags)
    return back(request)
