from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, OuterRef, Prefetch, Q, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, back, cleaned, page_of
from judging.judgments import queue
from judging.judgments.models import Judgment
from judging.judgments.views import briefing
from judging.setup import copies, queries, topic_lists, topics
from judging.setup.forms import NewQuery, TopicForm
from judging.studies import access, models
from judging.studies.models import Query, Role, Study, Topic
from judging.studies.revisions import study_revision
from retrieval.collections import blobs
from retrieval.search.inputs import crops

MAX_EXAMPLES = 24


def topic_list(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if request.method == "POST":
        given = cleaned(TopicForm(request.POST))
        return redirect(topics.create_topic(study, given["title"], given["criteria"], request.user))
    revision, tags = study_revision(study), topic_lists.Tags(study)
    words, tag = request.GET.get("find", ""), request.GET.get("tag")
    listed = topic_lists.matching(study.topics.filter(tags.on(tag) if tag else Q()), words)
    order: Any = topic_lists.ORDERS.get(request.GET.get("order", ""), ["pk"])
    page = page_of(request, listed.order_by(*order), 50)
    page.object_list = _with_counts(study, [topic.pk for topic in page])
    pictures = Query.objects.filter(topic__study=study, withdrawn=False, blob__isnull=False)
    context = {
        "study": study,
        "revision": revision,
        "page": page,
        "narrowed": words or tag,
        "tags": tags.commonest,
        "form": TopicForm(),
        "has_folders": not page and study.images.exclude(blob=None).filter(name__contains="/").exists(),
        **pictures.aggregate(
            copied=Count("pk", filter=~Q(copies=[]) | copies.GUESSED),
            unchecked=Count("pk", filter=Q(near_copies__isnull=True)),
        ),
    }
    return render(request, "studies/topics.html", context)


def _with_counts(study: Study, topic_ids: list[int]) -> list[Topic]:
    """Counted for one page only, which a query for the whole list would not do."""

    def count(rows: QuerySet[Any]) -> Coalesce:
        own = rows.filter(topic=OuterRef("pk")).order_by().values("topic")
        return Coalesce(own.annotate(count=Count("*")).values("count"), 0)

    counts = {"query_count": count(Query.objects.filter(withdrawn=False))}
    if study.topic_word == "query":
        items = queue.items_in(study.pk)
        counts |= {
            "pool_size": count(items.filter(pooled=True)),
            "judged": count(items.filter(pooled=True, label__isnull=False)),
            "relevant": count(items.filter(label=True)),
        }
    first = Prefetch("queries", Query.objects.order_by("withdrawn", "pk")[:4], "first_queries")
    found = Topic.objects.annotate(**counts).prefetch_related(first).in_bulk(topic_ids)
    return [found[pk] for pk in topic_ids if pk in found]


def topic_page(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topic = access.topic_for(request.user, study_id, topic_id)
    context = briefing(topic) | {
        "revision": study_revision(topic.study),
        "form": TopicForm(instance=topic),
        "page": page_of(request, topic.queries.order_by("withdrawn", "pk")),
        "versions": topic.criteria_versions.select_related("author"),
        "is_judged": Judgment.objects.filter(item__topic=topic).exists(),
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
    messages.success(
        request, f"The {topic.study.topic_word} is {'back in the queue' if send_back else 'saved'}."
    )
    return redirect(topic)


@require_POST
def delete_topic(request: Request, study_id: int, topic_id: int) -> HttpResponse:
    topics.delete_topic(access.topic_for(request.user, study_id, topic_id))
    return redirect("topics", study_id)


@require_POST
def look_for_copies(request: Request, study_id: int) -> HttpResponse:
    copies.queue_check(access.study_for(request.user, study_id), request.user, may_index=True)
    return redirect("topics", study_id)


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
