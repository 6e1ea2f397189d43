"""The Search page: a search request read from the address, under the categories that studies have learned."""

import time
from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from cbir_common import charts
from cbir_common.errors import InputError
from cbir_common.web import Request
from judging.learning.categories import Categories
from judging.learning.searching import markable_topics
from judging.pages.search_category import Category, sections
from judging.setup.topic_lists import MOST_CHOICES, matching
from judging.studies.models import Topic
from retrieval.collections import access
from retrieval.collections.models import ImageHost
from retrieval.collections.services import collection_revision
from retrieval.engine import methods, rerankers
from retrieval.engine.descriptors.sift import SIFT
from retrieval.engine.feedback.strategies import STRATEGIES
from retrieval.engine.methods import Method
from retrieval.indexes.opening import NotIndexed, extractors_of
from retrieval.search.address import QUERY_KEYS, Address, BadMethod
from retrieval.search.choices import method_choices
from retrieval.search.inputs import filters
from retrieval.search.request import SearchRequest

STARTERS = 24

Context = dict[str, Any]


def search_page(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    address, categories = Address(collection, request.GET), Categories(request.user, collection)
    context: Context = {
        "collection": collection,
        "revision": collection_revision(collection),
        "address": address,
        "query_keys": " ".join(QUERY_KEYS),
        "new_query": address.link(*QUERY_KEYS),
        "image_hosts": list(ImageHost.objects.values_list("address", flat=True)[:5]),
        "categories": categories,
        "category_choices": _choices(categories.topics, address, categories.first),
        "search": SearchRequest(collection),
    }
    try:
        for part in _parts(address, categories, request.user):
            context |= part
    except filters.ToneNotIndexed as error:
        context |= {"unindexed": str(error), "needed": filters.TONE}
    except NotIndexed as error:
        context |= {"unindexed": str(error), "needed": categories.needed or context["search"].used_method}
    except InputError as error:
        context |= {"problem": str(error), "method_refused": isinstance(error, BadMethod)}
    controls = _method_controls(context["search"], context.get("chosen"), context.get("moved", {}))
    return render(request, "search/page.html", context | controls)


def _choices(topics: QuerySet[Topic], address: Address, first: list[Topic] | None = None) -> Context:
    """The first that match the words in the address, and the one that it names."""
    words, named = address.params.get("find", ""), address.params.get("topic", "")
    listed = list(matching(topics, words)[: MOST_CHOICES + 1]) if words or first is None else first
    shown = listed[:MOST_CHOICES]
    if named.isdecimal() and len(named) < 18 and int(named) not in {topic.pk for topic in shown}:
        shown = [*topics.filter(pk=named), *shown]
    return {"topics": shown, "narrows": bool(words) or len(listed) > MOST_CHOICES}


def _parts(address: Address, categories: Categories, user: User) -> Iterator[Context]:
    """One at a time, so that the page can show a fault together with all that was read before it."""
    yield {"examples": address.examples}
    yield {"ask": (ask := address.ask)}
    yield {"search": (search := address.request)}
    if search.method == address.named_method:
        yield {"chosen": address.chosen, "moved": address.sliders}
    yield {"category": (category := Category.read(address, categories))}
    yield {"search": (search := category.apply(search))}
    if category.steers:
        yield {"chosen": None, "moved": {}}
    if ask:
        yield _marks(address, search, user)
        start = time.perf_counter()
        [results] = search.answer([ask])
        yield {
            "results": results,
            "milliseconds": 1000 * (time.perf_counter() - start),
            "has_keypoints": bool(ask.blobs) and SIFT in extractors_of([search.method]),
        }
    elif search.is_filtered:
        results = search.listing(category.likeliest_first)
        yield {"matching": results.searched}
    else:
        # Ordered by content hash, they are as good as drawn at random.
        fetched = address.collection.images.exclude(blob=None).order_by("blob")
        yield {"starters": category.likeliest(STARTERS) or fetched[:STARTERS]}
        return
    grouping = categories if address.params.get("group") else None
    yield {"hits": results.hits, "sections": sections(results.hits, grouping)}


def _marks(address: Address, search: SearchRequest, user: User) -> Context:
    if not (search.rounds and search.feedback):
        return {}
    verdicts, written = search.feedback.verdicts(), address.params.getlist("round")
    images = search.collection.images.in_bulk(verdicts)
    if len(images) < len(verdicts):
        raise InputError("The link marks a picture that is not in this collection.")
    undone = address.params.copy()
    undone.setlist("round", written[:-1])
    return {
        "feedback": search.feedback,
        "written_rounds": written,
        "strategies": STRATEGIES,
        "marked_relevant": [images[image] for image, verdict in verdicts.items() if verdict],
        "marked_not_relevant": [images[image] for image, verdict in verdicts.items() if not verdict],
        "undo_link": f"?{undone.urlencode()}",
        "unmarked_link": address.link("round"),
        "markable": _choices(markable_topics(user, search.collection), address),
    }


def _method_controls(search: SearchRequest, chosen: Method | None, moved: dict[str, float]) -> Context:
    """`chosen` and `moved` are the list's and the sliders' settings, if the method came from them."""
    method, choices = search.method, method_choices(search.collection)
    by_name = {choice.name: choice for choice in choices}
    listed = str(Method((chosen or method).parts))
    weights = method.weights
    lone = method.parts[0] if len(weights) == 1 else None
    positions = moved or {key: max(1, round(100 * weight)) for key, weight in weights.items()}
    colours = charts.descriptor_colours([*positions, *weights])
    sliders = [
        {
            "key": key,
            "at": at,
            "share": weights.get(key, 0),
            "colour": colours[key],
            "choice": by_name.get(key),
        }
        for key, at in positions.items()
    ]
    return {
        "choices": sorted(choices, key=lambda choice: (not choice.indexed, bool(choice.missing))),
        "listed": listed,
        "choice": by_name.get(listed),
        "sliders": sliders,
        "blendable": [choice for choice in choices if choice.is_descriptor and choice.name not in positions],
        "colours": colours,
        "lone": lone,
        "incomplete": next((one for one in choices if one.lacking and one.name in method.descriptors), None),
        "distances": methods.distances_for(lone.descriptor, lone.distance) if lone else {},
        "rerankers": [rerankers.get(name) for name in rerankers.names()],
    }
