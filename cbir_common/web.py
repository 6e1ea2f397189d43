"""What the views of both apps share."""

import json
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from cbir_common.errors import InputError


class Request(HttpRequest):
    """A request that has passed the sign-in check."""

    user: User


def came_from(request: HttpRequest) -> str:
    """The page of this site that a form was on, if the browser says."""
    page = request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, request.get_host()) else ""


def back(request: HttpRequest) -> HttpResponse:
    return redirect(came_from(request) or "home")


def cleaned(form: BaseForm) -> dict[str, Any]:
    """The values of a form too small to be worth showing again with its errors."""
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise InputError(f"{form[name].label}: {errors[0]}" if name in form.fields else str(errors[0]))
    return form.cleaned_data


def whole_numbers(values: Iterable[str]) -> list[int]:
    numbers = list(values)
    if not all(text.isascii() and text.isdigit() and len(text) < 18 for text in numbers):
        raise InputError("An id in the request is not a whole number.")
    return [int(text) for text in numbers]


def json_body(request: HttpRequest) -> dict[str, Any]:
    if request.content_type != "application/json":
        raise InputError("The request must be JSON.")
    try:
        body = json.loads(request.body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The request is not valid JSON: {error}") from error
    if not isinstance(body, dict):
        raise InputError("The request must be a JSON object.")
    return body


def page_of(request: HttpRequest, items: Any, size: int = 96) -> "Page[Any]":
    return Paginator(items, size).get_page(request.GET.get("page"))


def revision_response(request: HttpRequest, revision: str) -> HttpResponse:
    """The answer to a live page's poll: 204 while it is up to date."""
    if request.GET.get("since") == revision:
        return HttpResponse(status=204)
    return HttpResponse(revision, content_type="text/plain", headers={"Cache-Control": "no-store"})
