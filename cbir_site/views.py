import sys

from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string

from cbir_common.database.outages import is_outage
from cbir_common.web import Request
from cbir_site import health
from cbir_site.middleware import from_script
from judging.templatetags.studies import researches


def home(request: Request) -> HttpResponse:
    return redirect("studies" if researches(request.user) else "judge-queue")


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    workers = {queue: health.is_served(queue) for queue in ("quick", "bulk")}
    return JsonResponse({"workers": workers}, status=200 if all(workers.values()) else 503)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "This page was opened before your last sign-in. Go back, reload it and try again."
    return render(request, "error.html", {"message": message}, status=403)


def server_error(request: HttpRequest) -> HttpResponse:
    """Names an outage, wherever it struck. The page is made without the database."""
    error = sys.exception()
    full = "disk is full" in str(error) or "No space left" in str(error)
    if full or is_outage(error):
        cause = "The server's disk is full" if full else "The database is not answering"
        status, message = 503, f"{cause}, so nothing was changed. Try again, or tell an administrator."
    else:
        status, message = 500, "The fault is on the server, and its log has the details."
    if from_script(request):
        return JsonResponse({"error": message}, status=status)
    return HttpResponse(render_to_string("error.html", {"message": message}), status=status)
