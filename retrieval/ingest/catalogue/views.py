"""A collection's Catalogue page: importing, the fields that assessors see, and the missing pictures."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, back, page_of, whole_numbers
from cbir_common.wording import counted
from retrieval.collections import access, catalogue, fetching, pictures, uploads
from retrieval.collections.models import TITLE, Collection
from retrieval.collections.services import collection_revision
from retrieval.ingest.catalogue.importing import import_catalogue
from retrieval.ingest.catalogue.preview import preview
from retrieval.ingest.catalogue.reading import COLUMNS, CatalogueRequest, Sheet


def _draft_key(collection: Collection) -> str:
    """The session remembers a drop until it is imported or discarded, so leaving the page loses nothing."""
    return f"catalogue-{collection.pk}"


def _asked(request: Request, token: str, given: QueryDict) -> CatalogueRequest:
    columns = {role: str(given[role]) for role in COLUMNS if role in given}
    return CatalogueRequest(
        uploads.upload_name(request.user, token), file=given.get("file", ""), columns=columns
    )


def page(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    context: dict[str, Any] = {"collection": collection}
    if token := request.session.get(_draft_key(collection)):
        asked = _asked(request, token, request.GET)
        try:
            context["sheet"] = sheet = Sheet(asked)
            context["preview"] = preview(collection, sheet)
        except InputError as error:
            context["problem"] = str(error)
        return render(request, "collections/catalogue_preview.html", context | {"token": token})
    failed = page_of(request, pictures.failed(collection.pk).order_by("name"), 50)
    awaited = pictures.awaited(collection.pk).count()
    context |= {
        "revision": collection_revision(collection),
        "fields": [TITLE, *collection.field_names],
        "page": failed,
        "awaited": awaited,
        "present": collection.image_count - awaited - failed.paginator.count,
        "wanted": collection.images.filter(wanted=True).count(),
    }
    return render(request, "collections/catalogue.html", context)


@require_POST
def upload(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    name = uploads.upload_name(request.user, token := request.POST.get("upload", ""))
    uploads.receive(name, uploads.named_files(request))
    if last := bool(request.POST.get("last")):
        uploads.name_top_folder(name, request.POST.get("folder", ""))
        request.session[_draft_key(collection)] = token
    return JsonResponse({"reload": last})


@require_POST
def confirm(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    asked = _asked(request, token := request.POST.get("upload", ""), request.POST)
    drafted = request.session.get(_draft_key(collection)) == token
    if "discard" not in request.POST:
        asked.shown = request.POST.getlist("shown")
        import_catalogue(collection, asked, request.user)
    elif drafted:  # else another tab may be importing it
        uploads.discard(asked.upload)
    if drafted:
        del request.session[_draft_key(collection)]
    return redirect("collection-catalogue", collection_id)


@require_POST
def choose_fields(request: Request, collection_id: int) -> HttpResponse:
    catalogue.show_fields(access.owned_collection(request.user, collection_id), request.POST.getlist("shown"))
    messages.success(request, "What assessors see is saved.")
    return redirect("collection-catalogue", collection_id)


@require_POST
def fetch_all(request: Request, collection_id: int) -> HttpResponse:
    fetching.queue_fetch(access.owned_collection(request.user, collection_id), request.user, everything=True)
    return redirect("collection-catalogue", collection_id)


@require_POST
def retry(request: Request, collection_id: int) -> HttpResponse:
    images = access.owned_collection(request.user, collection_id).images.all()
    if chosen := whole_numbers(request.POST.getlist("image")):
        images = images.filter(pk__in=chosen)
    if tried := fetching.retry(images, request.user):
        messages.success(request, f"Trying again for {counted(tried, 'picture')}.")
    else:
        messages.warning(
            request, "There is no address to try. Import the catalogue again, with its pictures."
        )
    return back(request)
