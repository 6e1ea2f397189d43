from collections.abc import Callable

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import filesizeformat
from django.utils.http import url_has_allowed_host_and_scheme

from retrieval.errors import InputError

# Plotly writes inline styles, and draws its downloads through blob: and data: images.
CONTENT_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


class Middleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)


class ContentPolicy(Middleware):
    """Refuses oversized requests before they are read, and keeps pages from loading anything foreign."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if int(request.META.get("CONTENT_LENGTH") or 0) > settings.MAX_REQUEST_BYTES:
            limit = filesizeformat(settings.MAX_REQUEST_BYTES)
            return JsonResponse({"error": f"One upload may hold at most {limit}."}, status=413)
        response = self.get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_POLICY)
        return response


class ExplainErrors(Middleware):
    """Shows why input was refused where the person is looking, so that views need not catch anything."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _refused(request, str(error)) if isinstance(error, InputError) else None


def from_script(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json" or request.path.startswith("/api/")


def _refused(request: HttpRequest, message: str) -> HttpResponse:
    if from_script(request):
        return JsonResponse({"error": message}, status=400)
    came_from = request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(came_from, request.get_host()):
        messages.error(request, message)
        return redirect(came_from)
    return render(request, "error.html", {"message": message}, status=400)


def client_address(request: HttpRequest) -> str:
    """Behind the proxy, the last forwarded address is the one that the proxy itself saw."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_HTTPS else ""
    return forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")
