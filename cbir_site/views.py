from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from cbir_site import health
from judging.templatetags.studies import researches
from retrieval.web import Request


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
