"""What the Search page fetches and posts to. The page itself also shows categories, so it is in judging."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, cleaned
from cbir_common.wording import counted
from retrieval.collections import access, blobs, fetching, hosts
from retrieval.collections.models import ImageHost
from retrieval.collections.pictures import picture_of
from retrieval.search.address import Address
from retrieval.search.inputs import crops, matches
from retrieval.search.inputs.query_inputs import MAX_EXAMPLES
from retrieval.search.inputs.uploads import picture_token, token_blob


class HostChange(forms.Form):
    address = forms.CharField(label="Host", max_length=300)
    remove = forms.BooleanField(required=False)


class WebAddress(forms.Form):
    url = forms.CharField(label="Address", max_length=4000)


def image_hosts(request: Request) -> HttpResponse:
    access.require_administrator(request.user)
    if request.method == "POST":
        change = cleaned(HostChange(request.POST))
        if change["remove"]:
            hosts.unlist_host(change["address"])
        elif count := fetching.retry_host(hosts.list_host(change["address"]).address, request.user):
            messages.success(request, f"Relevue now fetches the {counted(count, 'picture')} that it refused.")
        return redirect("hosts")
    return render(request, "asking/hosts.html", {"hosts": ImageHost.objects.all()})


@require_POST
def fetch(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    blob = hosts.fetch_picture(cleaned(WebAddress(request.POST))["url"])
    return JsonResponse({"picture": picture_token(collection, blob)})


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


def _asked(request: Request, collection_id: int) -> Address:
    address = Address(access.readable_collection(request.user, collection_id), request.GET)
    if not address.examples:
        raise InputError("The link names no query picture. Start from a search by one.")
    return address


def region_file(request: Request, collection_id: int) -> HttpResponse:
    address = _asked(request, collection_id)
    return crops.respond(address.examples[0].blob, address.ask.region)


def match_page(request: Request, collection_id: int, image_id: int) -> HttpResponse:
    """Of several examples, the one with most matches is shown, as that is the one the re-ranking counts."""
    address = _asked(request, collection_id)
    image = get_object_or_404(address.collection.images, pk=image_id)
    drawn = (
        (matches.drawing(one.blob, address.ask.region, picture_of(image)), one) for one in address.examples
    )
    drawing, example = max(drawn, key=lambda pair: len(pair[0].lines))
    context = {"collection": address.collection, "address": address, "ask": address.ask, "image": image}
    return render(request, "asking/matches.html", context | {"drawing": drawing, "example": example})
