from pathlib import Path

from django import forms
from django.contrib import messages
from django.db.models import Max, Q
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.jobs.models import Job
from cbir_common.web import Request, back, cleaned, page_of, revision_response
from retrieval.collections import access, catalogue, pictures, services, uploads
from retrieval.collections.models import Image
from retrieval.collections.services import collection_revision
from retrieval.collections.uploads import named_files
from retrieval.ingest import deletion, ingest


class NewCollection(forms.Form):
    name = forms.CharField(max_length=services.NAME_LENGTH)


class Description(NewCollection):
    description = forms.CharField(required=False, max_length=2000, widget=forms.Textarea({"rows": 3}))


class Sharing(forms.Form):
    username = forms.CharField()
    access = forms.ChoiceField(choices=[(value, value) for value in ("reader", "owner", "none")])


class Browsing(forms.Form):
    name = forms.CharField(required=False, max_length=200)
    duplicates = forms.BooleanField(required=False)


class ServerFolder(forms.Form):
    path = forms.CharField(label="Folder", max_length=1000)


def collection_list(request: Request) -> HttpResponse:
    if request.method == "POST":
        access.require_researcher(request.user)
        return redirect(
            services.create_collection(cleaned(NewCollection(request.POST))["name"], request.user)
        )
    page = page_of(request, services.with_covers(access.visible_to(request.user)), 24)
    return render(request, "collections/list.html", {"page": page})


def collection_page(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    wanted = cleaned(Browsing(request.GET))
    images = services.duplicates(collection) if wanted["duplicates"] else collection.images.order_by("name")
    if wanted["name"]:
        images = images.filter(Q(name__icontains=wanted["name"]) | Q(title__icontains=wanted["name"]))
    context = {
        "collection": collection,
        "revision": collection_revision(collection),
        "page": page_of(request, images),
        "duplicate_count": services.count_duplicates(collection),
        "lacks_pictures": pictures.lacking(collection.pk).exists(),
    }
    return render(request, "collections/images.html", context)


def revision(request: Request, collection_id: int) -> HttpResponse:
    return revision_response(
        request, collection_revision(access.readable_collection(request.user, collection_id))
    )


@require_POST
def upload(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    name = uploads.upload_name(request.user, request.POST.get("upload", ""))
    uploads.receive(name, named_files(request))
    if request.POST.get("last"):
        uploads.name_top_folder(name, request.POST.get("folder", ""))
        ingest.ingest_upload(collection, name, request.user)
    return JsonResponse({})


@require_POST
def add_server_folder(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    access.require_administrator(request.user)
    ingest.ingest_paths(collection, [Path(cleaned(ServerFolder(request.POST))["path"])], request.user)
    return redirect(collection)


def skipped(request: Request, collection_id: int, job_id: int | None = None) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    files = collection.skipped_files.all()
    if job_id is not None:
        files = files.filter(job=get_object_or_404(Job, pk=job_id, scope=collection.scope))
    latest = files.values("name", "reason").annotate(last_job=Max("job"), when=Max("created"))
    page = page_of(request, latest.order_by("-last_job", "name", "reason"), 200)
    context = {"collection": collection, "page": page, "one_job": job_id is not None}
    return render(request, "collections/skipped.html", context)


def sharing(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    if request.method == "POST":
        given = cleaned(Sharing(request.POST))
        services.share(collection, services.user_named(given["username"]), given["access"])
        messages.success(request, "Sharing is changed.")
        return back(request)
    form = Description(initial={"name": collection.name, "description": collection.description})
    return render(request, "collections/sharing.html", {"collection": collection, "form": form})


@require_POST
def describe(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    services.describe(collection, **cleaned(Description(request.POST)))
    messages.success(request, "The settings are saved.")
    return redirect("collection-sharing", collection_id)


def delete(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    if request.method == "POST":
        deletion.delete_collection(collection, request.POST.get("name", ""))
        messages.success(request, f"The collection “{collection}” is deleted.")
        return redirect("collections")
    counts = [(collection.image_count, "image", "images"), (collection.indexes.count(), "index", "indexes")]
    losses = [(count, one if count == 1 else many) for count, one, many in counts if count]
    studies = collection.studies.filter(deleted=False).count()
    context = {"collection": collection, "losses": losses, "studies": studies}
    return render(request, "collections/delete.html", context)


def _readable_image(request: Request, image_id: int) -> Image:
    return get_object_or_404(Image, pk=image_id, collection__in=access.visible_to(request.user))


def image_page(request: Request, image_id: int) -> HttpResponse:
    image = _readable_image(request, image_id)
    copies = (
        image.collection.images.filter(blob=image.blob_id).exclude(pk=image.pk)[:20] if image.blob_id else []
    )
    fields = catalogue.field_values(image.collection.field_names, image.title, image.fields)
    context = {"collection": image.collection, "image": image, "copies": copies, "fields": fields}
    return render(request, "collections/image.html", context)


def image_file(request: Request, image_id: int, size: str) -> HttpResponse:
    image = _readable_image(request, image_id)
    return pictures.respond(image.blob_id, image.problem, size)
