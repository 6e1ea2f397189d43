"""Images that lack their picture: serving a stand-in, and refusing what cannot do without."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.dispatch import Signal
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
NO_ADDRESS = "No picture was given for it."
STAND_INS = {"": AWAITED, NO_ADDRESS: STAND_IN.format("No picture", "was given")}

late_pictures = Signal()
"""The `image_ids`, from `first` on, have got their pictures. Layers above may have passed them by."""


def respond(digest: str | None, problem: str, size: str) -> HttpResponse:
    """From an image's `blob_id` and `problem`. The caller has checked that the person may see it.

    The stand-in leaves out the reason: that names a host, which could tell an assessor whose result this is.
    """
    if digest:
        return blobs.respond(digest, size)
    if size not in blobs.SIDES:
        raise Http404
    headers = {"Cache-Control": "no-store"}
    return HttpResponse(STAND_INS.get(problem, UNAVAILABLE), content_type="image/svg+xml", headers=headers)


def present(images: QuerySet[Image]) -> QuerySet[Image]:
    """Those that have their picture. As a range, an index finds them among millions that have none."""
    return images.filter(blob__gt="")


def arrived(collection_id: int, image_ids: Sequence[int]) -> None:
    """Call it in the transaction that gives these images their pictures."""
    if image_ids:
        late_pictures.send(Image, collection_id=collection_id, first=min(image_ids), image_ids=image_ids)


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
