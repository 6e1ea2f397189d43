"""The pages by which queries come in: dropped, pasted, or picked from the collection."""

import uuid

from django.contrib import messages
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, back, cleaned, page_of, whole_numbers
from cbir_common.wording import counted
from judging.setup import queries, query_files, query_sets
from judging.setup.folder_topics import add_folder_topics
from judging.setup.forms import FolderTopics
from judging.setup.query_sets import QueryRow, QuerySetPlan
from judging.studies import access
from judging.studies.models import Query, Study
from retrieval.collections import uploads

PASTED = "Your list.txt"
ROWS_SHOWN = 50


def _tell_added(request: Request, count: int) -> None:
    tell = messages.success if count else messages.info
    tell(request, f"{counted(count, 'query') if count else 'No new queries'} added.")


def _preview_address(study: Study, token: str) -> str:
    return reverse("topics-preview", args=[study.pk], query={"upload": token})


@require_POST
def upload_queries(request: Request, study_id: int, topic_id: int | None = None) -> HttpResponse:
    """Pictures are added at once. A spreadsheet among them says what they are, so it is shown first."""
    study = access.study_for(request.user, study_id)
    topic = get_object_or_404(study.topics, pk=topic_id) if topic_id is not None else None
    upload = uploads.upload_name(request.user, token := request.POST.get("upload", ""))
    uploads.receive(upload, uploads.named_files(request))
    if not request.POST.get("last"):
        return JsonResponse({})
    try:
        entries = query_files.entries_of(uploads.files(upload))
        if not topic and query_files.set_among(entries):
            return JsonResponse({"go": _preview_address(study, token)})
        added = queries.add_query_files(study, entries, request.user, topic)
    except InputError:
        uploads.discard(upload)
        raise
    uploads.discard(upload)
    _tell_added(request, len(added.queries))
    if added.skipped:
        more = f"; and {len(added.skipped) - 5} more" if len(added.skipped) > 5 else ""
        messages.warning(request, f"Skipped {'; '.join(added.skipped[:5])}{more}.")
    return JsonResponse({"reload": True})


@require_POST
def paste_queries(request: Request, study_id: int) -> HttpResponse:
    study, text = access.study_for(request.user, study_id), request.POST.get("lines", "")
    if not query_files.read_lines(text):
        raise InputError("Write one query on each line.")
    token = str(uuid.uuid4())
    pasted = SimpleUploadedFile(PASTED, text.encode())
    uploads.receive(uploads.upload_name(request.user, token), [(PASTED, pasted)])
    return redirect(_preview_address(study, token))


def preview_queries(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if "upload" not in request.GET:
        return redirect("topics", study.pk)
    upload = uploads.upload_name(request.user, request.GET["upload"])
    if "discard" in request.POST:
        uploads.discard(upload)
    elif not (entries := query_files.entries_of(uploads.files(upload))):
        messages.info(request, "Those queries have been added or discarded already.")
    elif request.method == "POST":
        rows, files = query_files.read_set(entries)
        _tell_added(request, len(query_sets.add_query_set(study, rows, request.user, files).new))
        uploads.discard(upload)
    else:
        rows = []
        try:
            rows, files = query_files.read_set(entries)
            context = _understood(request, query_sets.plan_query_set(study, rows, files))
        except InputError as error:
            uploads.discard(upload)
            pasted = entries[0].name == PASTED
            context = {"problem": str(error), "lines": [row.text for row in rows] if pasted else []}
        return render(request, "studies/query_preview.html", {"study": study, **context})
    return redirect("topics", study.pk)


def _understood(request: Request, plan: QuerySetPlan) -> dict[str, object]:
    topics = {query.topic.title: query.topic for query in plan.new}
    return {
        "plan": plan,
        "page": page_of(request, plan.new, ROWS_SHOWN),
        "new_topics": sum(not topic.pk for topic in topics.values()),
        "has_ids": any(query.outside_id for query in plan.new),
        "has_tags": any(query.tags for query in plan.new),
        "has_topics": plan.has_topics,
        "has_criteria": any(topic.criteria for topic in topics.values()),
    }


@require_POST
def folder_topics(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    each = cleaned(FolderTopics(request.POST))["each"]
    _tell_added(request, len(add_folder_topics(study, each, request.user)))
    return redirect("topics", study.pk)


def pick_queries(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    images = study.images.exclude(blob=None).order_by("name")
    if request.method == "POST":
        picked = whole_numbers(request.POST.getlist("image"))[:1000]
        if not (names := list(images.filter(pk__in=picked).values_list("name", flat=True))):
            raise InputError("Tick at least one picture.")
        rows = [QueryRow(picture=name, topic=request.POST.get("topic", ""), place=name) for name in names]
        _tell_added(request, len(query_sets.add_query_set(study, rows, request.user).new))
        return back(request)
    page = page_of(request, images.filter(name__icontains=request.GET.get("find", "").strip()))
    asked = Query.objects.filter(topic__study=study, blob__in=[image.blob_id for image in page])
    context = {"study": study, "page": page, "asked": set(asked.values_list("blob", flat=True))}
    return render(request, "studies/query_pick.html", context)
