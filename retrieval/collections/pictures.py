"""Images that lack their picture: serving a stand-in, and refusing what cannot do without."""

from django.db.models import QuerySet
from django.http import Http404, HttpResponse

from cbir_common.errors import InputError
from cbir_common.wording import counted
from retrieval.collections import blobs
from retrieval.collections.models import Blob, Collection, Image

STAND_IN = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="400" viewBox="0 0 100 100">'
    '<rect width="100" height="100" fill="#e4e4e7"/>'
    '<g font-family="sans-serif" font-size="10" text-anchor="middle" fill="#3f3f46">'
    '<text x="50" y="47">{}</text><text x="50" y="60">{}</text></g></svg>'
)
AWAITED = STAND_IN.format("Picture not", "fetched yet")
UNAVAILABLE = STAND_IN.format("Picture could", "not be fetched")


def respond(digest: str | None, problem: str, size: str) -> HttpResponse:
    """From an image's `blob_id` and `problem`. The caller has checked that the person may see it.

    The stand-in leaves out the reason: that names a host, which could tell an assessor whose result this is.
    """
    if digest:
        return blobs.respond(digest, size)
    if size not in blobs.SIDES:
        raise Http404
    headers = {"Cache-Control": "no-store"}
    return HttpResponse(UNAVAILABLE if problem else AWAITED, content_type="image/svg+xml", headers=headers)


def lacking(collection_id: int) -> QuerySet[Image]:
    return Image.objects.filter(collection=collection_id, blob=None)


def awaited(collection_id: int) -> QuerySet[Image]:
    return lacking(collection_id).filter(problem="")


def failed(collection_id: int) -> QuerySet[Image]:
    return Image.objects.filter(collection=collection_id, problem__gt="")


def require_fetched(collection: Collection, who: str) -> None:
    """For work that can leave out the pictures that cannot be had, but not those that nobody has tried."""
    if count := awaited(collection.pk).count():
        raise InputError(
            f"{who} needs the pictures, and “{collection.name}” has {counted(count, 'image')} whose picture "
            "is not fetched yet. An owner can choose “Fetch all” on the collection's Catalogue page."
        )


def require_all(collection: Collection, who: str) -> None:
    require_fetched(collection, who)
    if count := failed(collection.pk).count():
        raise InputError(
            f"{who} needs every picture, and “{collection.name}” has {counted(count, 'image')} without one. "
            "The collection's Catalogue page says why."
        )


def picture_of(image: Image) -> Blob:
    if image.blob is None:
        cause = image.problem or "It is fetched when a study pools the image."
        raise InputError(f"“{image.name}” has no picture. {cause}")
    return image.blob
