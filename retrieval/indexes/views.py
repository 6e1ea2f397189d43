from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, back, cleaned
from retrieval.collections import access
from retrieval.collections.services import collection_revision
from retrieval.indexes import importing, services


class Import(forms.Form):
    name = forms.CharField(max_length=40, help_text="Such as clip. Methods will call it imported.clip.")
    vectors = forms.FileField(help_text="A .npy file with one row per picture.")
    names = forms.FileField(help_text="A text file with the picture name of each row, one a line.")


def index_page(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    context = {
        "collection": collection,
        "revision": collection_revision(collection),
        "statuses": services.statuses(collection),
        "form": Import(),
    }
    return render(request, "indexes/page.html", context)


@require_POST
def build(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    if not (wanted := request.POST.getlist("method")):
        raise InputError("Tick at least one descriptor to index by.")
    if not services.update_indexes(collection, wanted, request.user):
        messages.info(request, "That is up to date already.")
    return back(request)


@require_POST
def import_vectors(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    given = cleaned(Import(request.POST, request.FILES))
    with importing.on_disk(given["vectors"], given["names"]) as files:
        report = importing.import_vectors(collection, given["name"], *files)
    messages.success(request, report.summary)
    return back(request)
