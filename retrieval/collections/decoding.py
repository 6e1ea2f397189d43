"""Ties the engine's budget for decoding to this site."""

from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.core.signals import request_finished, request_started
from django.dispatch import receiver
from django.http import HttpResponse

from retrieval.engine import budget

HEADERS = {"Cache-Control": "private, max-age=86400"}

budget.share_through(lambda: (settings.DATA_DIR / "decoding", settings.DECODING_MEGABYTES))


@receiver([request_started, request_finished])
def hurry_requests(signal: object, **_: object) -> None:
    budget.hurry(signal is request_started)


def respond(make: Callable[[], Path]) -> HttpResponse:
    """The JPEG file that `make` names. A page asks again for one that the server has no room to make yet."""
    try:
        return HttpResponse(make().read_bytes(), content_type="image/jpeg", headers=HEADERS)
    except budget.BusyError as error:
        return HttpResponse(str(error), "text/plain", 503, headers={"Retry-After": "2"})
