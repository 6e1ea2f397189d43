from django import forms
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from retrieval.asking import crops, hosts, matches
from retrieval.asking.models import ImageHost
from retrieval.collections import access
from retrieval.errors import InputError
from retrieval.search.state import State, picture_token
from retrieval.web import Request, cleaned


class HostChange(forms.Form):
    address = forms.CharField(label="Host", max_length=300)
    remove = forms.BooleanField(required=False)


class Address(forms.Form):
    url = forms.CharField(label="Address", max_length=4000)


def image_hosts(request: Request) -> HttpResponse:
    access.require_administrator(request.user)
    if request.method == "POST":
        change = cleaned(HostChange(request.POST))
        (hosts.unlist_host if change["remove"] else hosts.list_host)(change["address"])
        return redirect("hosts")
    return render(request, "asking/hosts.html", {"hosts": ImageHost.objects.all()})


@require_POST
def fetch(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    blob = hosts.fetch_picture(cleaned(Address(request.POST))["url"])
    return JsonResponse({"picture": picture_token(collection, blob)})


def _asked(request: Request, collection_id: int) -> State:
    state = State(access.readable_collection(request.user, collection_id), request.GET)
    state.read()
    state.region = crops.region_of(request.GET.get("region", ""))
    if not state.examples:
        raise InputError("The link names no example picture. Start from a search by one.")
    return state


def region_file(request: Request, collection_id: int) -> HttpResponse:
    state = _asked(request, collection_id)
    return crops.respond(state.examples[0].blob, state.region)


def match_page(request: Request, collection_id: int, image_id: int) -> HttpResponse:
    """Of several examples, the one with most matches is shown, as that is the one the re-ranking counts."""
    state = _asked(request, collection_id)
    image = get_object_or_404(state.collection.images, pk=image_id)
    drawn = ((matches.drawing(one.blob, state.region, image.blob), one) for one in state.examples)
    drawing, example = max(drawn, key=lambda pair: len(pair[0].lines))
    context = {"collection": state.collection, "state": state, "image": image}
    return render(request, "asking/matches.html", context | {"drawing": drawing, "example": example})
