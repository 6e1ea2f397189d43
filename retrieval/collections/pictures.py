"""Serving any image's picture, or a stand-in that says why there is none."""

from django.http import Http404, HttpResponse

from retrieval.collections import blobs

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
