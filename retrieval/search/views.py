import time
from typing import Any

from django.conf import settings
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.module_loading import import_string
from django.views.decorators.http import require_POST

from retrieval import charts
from retrieval.asking import filters
from retrieval.collections import access, blobs
from retrieval.collections.views import collection_revision
from retrieval.engine import methods, rerankers
from retrieval.errors import InputError
from retrieval.indexes.opening import NotIndexed
from retrieval.search import services
from retrieval.search.asks import MAX_EXAMPLES
from retrieval.search.choices import method_choices
from retrieval.search.state import QUERY_KEYS, State, picture_token, token_blob
from retrieval.web import Request

STARTERS = 24


def search_page(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    state = State(collection, request.GET)
    context: dict[str, Any] = {"revision": collection_revision(collection)}
    try:
        state.read()
        for step in settings.SEARCH_STEPS:
            import_string(step)(request, state)
        context |= _answer(state)
        context["sections"] = state.sections(context["hits"]) if context.get("hits") else []
    except NotIndexed as error:
        context["unindexed"] = str(error)
    except InputError as error:
        context["problem"] = str(error)
    context |= _controls(state)
    return render(request, "search/page.html", context | state.context)


def _answer(state: State) -> dict[str, Any]:
    images = state.collection.images
    state.method.check()
    if state.ask:
        start = time.perf_counter()
        results = services.search(
            state.collection, state.method, state.ask, state.top, state.allowed, state.refine
        )
        return {
            "results": results,
            "hits": results.hits,
            "milliseconds": 1000 * (time.perf_counter() - start),
        }
    if state.allowed is not None:
        hits = filters.listing(state.collection, state.allowed, state.top).hits
        return {"hits": hits, "matching": len(state.allowed)}
    # Ordered by content hash, they are as good as drawn at random.
    return {"starters": images.order_by("blob")[:STARTERS]}


def _controls(state: State) -> dict[str, Any]:
    choices = method_choices(state.collection)
    by_name = {choice.name: choice for choice in choices}
    weights = state.method.weights
    lone = state.method.parts[0] if len(weights) == 1 else None
    positions = state.sliders or {key: max(1, round(100 * weight)) for key, weight in weights.items()}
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
        "collection": state.collection,
        "state": state,
        "query_keys": " ".join(QUERY_KEYS),
        "choices": sorted(choices, key=lambda choice: (not choice.indexed, bool(choice.missing))),
        "choice": by_name.get(str(state.chosen)),
        "sliders": sliders,
        "blendable": [choice for choice in choices if choice.is_descriptor and choice.name not in positions],
        "colours": colours,
        "lone": lone,
        "incomplete": next(
            (one for one in choices if one.lacking and one.name in state.method.descriptors), None
        ),
        "distances": methods.distances_for(lone.descriptor, lone.distance) if lone else {},
        "rerankers": [rerankers.get(name) for name in rerankers.names()],
    }


@require_POST
def upload(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    files = request.FILES.getlist("files")
    if not 0 < len(files) <= MAX_EXAMPLES:
        raise InputError(f"Choose from 1 to {MAX_EXAMPLES} pictures to search by.")
    stored = [blobs.store(file, file.size or 0, file.name or "The picture") for file in files]
    return JsonResponse({"pictures": [picture_token(collection, blob) for blob in stored]})


def picture_file(request: Request, collection_id: int, token: str, size: str) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    return blobs.respond(token_blob(collection, token).digest, size)
