"""A region of a query picture: how it is written, and how it is shown."""

from django.http import HttpResponse

from cbir_common.errors import InputError
from retrieval.collections import blobs
from retrieval.collections.models import Blob
from retrieval.search.inputs.query_inputs import QueryInput, Region, shown


def region_of(text: str) -> Region | None:
    if not text:
        return None
    try:
        left, top, right, bottom = map(float, text.split(","))
        return QueryInput(region=(left, top, right, bottom)).region
    except ValueError:
        raise InputError(
            "A region is left,top,right,bottom as shares of the picture from 0 to 1, such as 0.1,0.2,0.6,0.9."
        ) from None


def respond(blob: Blob, region: Region | None) -> HttpResponse:
    """The caller has checked that the person may see this picture."""
    response = HttpResponse(content_type="image/jpeg", headers=blobs.HEADERS)
    shown(blob, region, 800).save(response, "JPEG", quality=85)  # type: ignore[arg-type]
    return response
