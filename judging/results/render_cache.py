"""Lets the open dashboards of a study share one rendering, so that twenty cost what one does."""

import fcntl
import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.utils.safestring import mark_safe

from cbir_common.files import replacing
from cbir_common.web import Request
from judging.studies import access
from judging.studies.models import Role, Study

FRESH_SECONDS = 0.7
"""With the time between two polls, this keeps a dashboard within two seconds of the labels."""
KEEP_SECONDS = 60

NO_STORE = {"Cache-Control": "no-store"}
JOBS = mark_safe("<!-- jobs -->")
"""Stands for the list of jobs, whose buttons differ from one viewer to the next."""
IMPERSONAL = {
    "user": AnonymousUser(),
    "perms": None,
    "messages": (),
    "csrf_token": "NOTPROVIDED",
    "own_jobs": JOBS,
}


def shared_when_live(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a TemplateResponse whose live parts are the same for every researcher.

    Only a page's own refresh is shared, through a file, so that all web processes take part. It carries the
    revision that it shows, so a page that gets an older one, or none yet, asks again.
    """

    @wraps(view)
    def wrapper(request: Request, study_id: int, **arguments: Any) -> HttpResponse:
        if "X-Live" not in request.headers:
            return view(request, study_id, **arguments)
        access.require(request.user, study_id, Role.RESEARCHER)
        (folder := settings.DATA_DIR / "dashboards").mkdir(exist_ok=True)
        page = folder / hashlib.sha256(request.get_full_path().encode()).hexdigest()
        # Nobody waits for another's rendering: twenty who did would hold all the threads that saves need.
        with suppress(BlockingIOError), page.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _age(page) > FRESH_SECONDS:
                response = view(request, study_id, **arguments)
                if not isinstance(response, TemplateResponse):
                    return response
                response.context_data = (response.context_data or {}) | IMPERSONAL
                content = response.render().content
                with replacing(page, durable=False) as file:
                    file.write(content)
                _discard_old(folder)
                return _with_jobs(request, study_id, content)
        if _age(page) > 2 * FRESH_SECONDS:
            return HttpResponse(status=204)
        return _with_jobs(request, study_id, page.read_bytes())

    return wrapper


def _with_jobs(request: Request, study_id: int, content: bytes) -> HttpResponse:
    if JOBS.encode() in content:
        jobs = render_to_string("results/jobs.html", {"study": Study(pk=study_id)}, request)
        content = content.replace(JOBS.encode(), jobs.encode())
    return HttpResponse(content, headers=NO_STORE)


def _age(path: Path) -> float:
    try:
        return abs(time.time() - path.stat().st_mtime)
    except FileNotFoundError:
        return float("inf")


def _discard_old(folder: Path) -> None:
    for path in folder.iterdir():
        if _age(path) > KEEP_SECONDS:
            path.unlink(missing_ok=True)
