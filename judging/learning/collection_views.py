"""Where feedback meets a collection: browsing it by category, and saving a search's marks."""

import numpy as np
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, back, page_of, whole_numbers
from cbir_common.wording import counted
from judging.learning import searching
from judging.learning.categories import Categories, Group
from retrieval.collections.access import readable_collection
from retrieval.collections.models import Image
from retrieval.collections.services import collection_revision
from retrieval.indexes.opening import NotIndexed
from retrieval.search.refining.marks import Feedback, read_rounds

COVER = 6


def browse(request: Request, collection_id: int) -> HttpResponse:
    collection = readable_collection(request.user, collection_id)
    categories = Categories(request.user, collection)
    context = {
        "collection": collection,
        "categories": categories,
        "revision": collection_revision(collection),
    }
    try:
        learned = categories.distinct
    except NotIndexed:
        learned = []
    if not learned:
        return render(request, "feedback/categories.html", context)
    ids = categories.opened(categories.distinct[0]).search.corpus.ids
    groups = {_slug(group): group for group in categories.groups(ids)}
    chosen = request.GET.get("category")
    if chosen and chosen not in groups:
        raise Http404
    shown = {chosen: groups[chosen]} if chosen else groups
    orders = {slug: np.argsort(-group.chances, kind="stable") for slug, group in shown.items()}
    page = page_of(request, orders[chosen]) if chosen else None
    places = {slug: np.asarray(page.object_list) if page else order[:COVER] for slug, order in orders.items()}
    wanted = {slug: ids[groups[slug].places[some]].tolist() for slug, some in places.items()}
    images = Image.objects.in_bulk([image for some in wanted.values() for image in some])
    sections = [
        (
            slug,
            group,
            list(zip(map(images.get, wanted[slug]), group.chances[places[slug]].tolist(), strict=True)),
        )
        for slug, group in shown.items()
    ]
    context |= {
        "groups": groups,
        "sections": sections,
        "chosen": chosen,
        "page": page,
    }
    return render(
        request, "feedback/categories.html", context | {"unindexed": collection.image_count - len(ids)}
    )


def _slug(group: Group) -> str:
    return str(group.profile.topic_id) if group.profile else "unsure"


@require_POST
def save_marks(request: Request, collection_id: int) -> HttpResponse:
    collection = readable_collection(request.user, collection_id)
    topics = searching.markable_topics(request.user, collection)
    if not (topic := topics.filter(pk__in=whole_numbers(request.POST.getlist("topic"))).first()):
        raise InputError("Choose a topic of a study in which you are a researcher.")
    verdicts = Feedback(read_rounds(request.POST.getlist("round"))).verdicts()
    saved = searching.save_marks(topic, verdicts, request.user)
    outside = f" Not saved: {len(verdicts) - saved} of pictures added after the study began."
    told = f"{counted(saved, 'mark')} saved under “{topic}”, as judgments that are not blind."
    messages.success(request, told + outside * (saved < len(verdicts)))
    return back(request)
