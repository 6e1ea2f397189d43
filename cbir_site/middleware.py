from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import filesizeformat

from cbir_common.database.outages import was_deleted
from cbir_common.errors import Deleted, InputError
from cbir_common.jobs.work import NotReady
from cbir_common.web import came_from
from judging.runs.updates import Updating

# Plotly writes inline styles, and draws its downloads through blob: and data: images.
CONTENT_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
MAX_STRANGER_BYTES = 1 << 20
ASK_AGAIN_SECONDS = "2"


class Middleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)


class ContentPolicy(Middleware):
    """Refuses oversized requests before they are read, and keeps pages from loading anything foreign."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if _length(request) > settings.MAX_REQUEST_BYTES:
            limit = filesizeformat(settings.MAX_REQUEST_BYTES)
            return JsonResponse({"error": f"One upload may hold at most {limit}."}, status=413)
        response = self.get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_POLICY)
        return response

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        """The CSRF check reads a whole upload before anybody asks who sent it. The API asks first."""
        large = _length(request) > MAX_STRANGER_BYTES and not getattr(view, "csrf_exempt", False)
        if large and not request.user.is_authenticated:
            return JsonResponse({"error": "You are signed out."}, status=401)
        return None


def _length(request: HttpRequest) -> int:
    return int(request.META.get("CONTENT_LENGTH") or 0)


class ExplainErrors(Middleware):
    """Shows why input was refused where the person is looking, so that views need not catch anything."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        error = Deleted() if was_deleted(error) else error
        if from_script(request):
            return _refusal_for_script(error)
        if isinstance(error, Updating) and request.method == "GET":
            return _updating(request, error)
        if isinstance(error, Deleted):
            return render(request, "error.html", {"message": str(error)}, status=404)
        return _refused(request, str(error)) if isinstance(error, InputError) else None


def _updating(request: HttpRequest, error: Updating) -> HttpResponse:
    """An open page keeps the figures from before the change, and a new one waits for those after it."""
    if "X-Live" in request.headers:
        return HttpResponse(status=204)
    response = render(request, "studies/updating.html", {"study": error.study}, status=202)
    response["Refresh"], response["Cache-Control"] = ASK_AGAIN_SECONDS, "no-store"
    return response


def from_script(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json" or request.path.startswith("/api/")


def _refusal_for_script(error: Exception) -> HttpResponse | None:
    # The header tells a page's script that this is Relevue's own answer, and not a proxy's.
    headers = {"Relevue-Refusal": "1"}
    if isinstance(error, NotReady):
        status, message, headers["Retry-After"] = 409, str(error), ASK_AGAIN_SECONDS
    elif isinstance(error, InputError):
        status, message = 404 if isinstance(error, Deleted) else 400, str(error)
    elif isinstance(error, PermissionDenied):
        status, message = 403, str(error) or "You may not do this."
    elif isinstance(error, Http404):
        status, message = 404, "This has been deleted, or is no longer shared with you."
    else:
        return None
    return JsonResponse({"error": message}, status=status, headers=headers)


def _refused(request: HttpRequest, message: str) -> HttpResponse:
    if request.method == "POST" and (page := came_from(request)):
        messages.error(request, message)
        request.refused = True  # type: ignore[attr-defined]
        return redirect(page)
    return render(request, "error.html", {"message": message, "back": came_from(request)}, status=400)


def client_address(request: HttpRequest) -> str:
    """Behind the proxy, the last forwarded address is the one that the proxy itself saw."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_HTTPS else ""
    return forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")
