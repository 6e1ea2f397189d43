"""Lets the open dashboards of a study share one rendering, so that twenty cost what one does."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.http import HttpResponse
from django.template.response import TemplateResponse

from judging.studies import access
from judging.studies.models import Role
from retrieval.web import Request

FRESH_SECONDS = 0.6
"""With the time between two polls, this keeps a dashboard within two seconds of the labels."""

IMPERSONAL = {"user": AnonymousUser(), "perms": None, "messages": (), "csrf_token": "NOTPROVIDED"}


@dataclass
class Rendering:
    content: bytes = b""
    made: float = float("-inf")
    lock: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=32)
def _rendering(_address: str) -> Rendering:
    return Rendering()


def shared_when_live(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a TemplateResponse whose live parts are the same for every researcher.

    Only a page's own refresh is shared. It carries the revision that it shows, so a page that gets an
    older one asks again.
    """

    @wraps(view)
    def wrapper(request: Request, study_id: int, **arguments: Any) -> HttpResponse:
        if "X-Live" not in request.headers:
            return view(request, study_id, **arguments)
        access.require(request.user, study_id, Role.RESEARCHER)
        shared = _rendering(request.get_full_path())
        # While somebody else renders it anew, a recent one will do, and holds up no server thread.
        if shared.lock.acquire(blocking=time.monotonic() - shared.made > 2 * FRESH_SECONDS):
            try:
                if time.monotonic() - shared.made > FRESH_SECONDS:
                    response = view(request, study_id, **arguments)
                    if not isinstance(response, TemplateResponse):
                        return response
                    response.context_data = (response.context_data or {}) | IMPERSONAL
                    shared.content, shared.made = response.render().content, time.monotonic()
            finally:
                shared.lock.release()
        return HttpResponse(shared.content, headers={"Cache-Control": "no-store"})

    return wrapper
