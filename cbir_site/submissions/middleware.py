"""A form that is sent twice, by a double click or a reload, is carried out once."""

import time
from datetime import timedelta
from http import HTTPStatus

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from cbir_common.web import came_from
from cbir_site.middleware import Middleware, from_script
from cbir_site.submissions.models import Submission

PATIENCE_SECONDS = 10
KEEP = timedelta(days=7)


class CarryOutOnce(Middleware):
    """A form is done when it is answered with a redirect or with 201. Any other may be sent again."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if fingerprint := getattr(request, "submission", None):
            submission = Submission.objects.filter(pk=fingerprint)
            carried_out = response.status_code in (HTTPStatus.FOUND, HTTPStatus.CREATED)
            if carried_out and not getattr(request, "refused", False):
                submission.update(onward=response.get("Location") or came_from(request) or "/")
            else:
                submission.delete()
        return response

    def process_view(self, request: HttpRequest, *_: object) -> HttpResponse | None:
        is_form = request.method == "POST" and not from_script(request)
        if not (is_form and request.user.is_authenticated and "csrfmiddlewaretoken" in request.POST):
            return None
        fingerprint, deadline = _fingerprint(request), time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            earlier, is_first = Submission.objects.get_or_create(pk=fingerprint)
            if is_first:
                request.submission = fingerprint  # type: ignore[attr-defined]
                return None
            if earlier.onward:
                messages.info(request, "That form had been sent already, so it was carried out only once.")
                return redirect(earlier.onward)
            time.sleep(0.05)
        messages.warning(request, "That form is still being carried out. Look again in a moment.")
        return redirect(came_from(request) or "home")


def _fingerprint(request: HttpRequest) -> str:
    """Django masks the CSRF token anew for each page, so a fresh form is never taken for an old one."""
    files = [(field, file.name, file.size) for field, some in request.FILES.lists() for file in some]
    sent = repr((request.get_full_path(), list(request.POST.lists()), files))
    # Keyed, because a form may hold a password.
    return salted_hmac("submission", sent, algorithm="sha256").hexdigest()


def forget_old_submissions() -> None:
    Submission.objects.filter(created__lt=timezone.now() - KEEP).delete()
