"""The REST API: the pages' services and roles, behind personal tokens."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.security import HttpBearer

from cbir_common.errors import Deleted, InputError
from cbir_common.jobs.work import NotReady
from cbir_site.accounts.people import user_of_token
from cbir_site.api import (
    collections,
    comparisons,
    data_sets,
    engines,
    gate,
    guesses,
    imports,
    jobs,
    judgments,
    queries,
    regions,
    results,
    snapshots,
    studies,
)
from cbir_site.middleware import ASK_AGAIN_SECONDS


class PersonalToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := user_of_token(token):
            request.user = user
        return user


class LocalSwagger(Swagger):
    """The same page from our own static files. ninja would take it from a CDN."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        options = self.settings | {"url": self.get_openapi_url(api, kwargs), "validatorUrl": None}
        return render(request, "api.html", {"options": options})


api = NinjaAPI(
    docs=LocalSwagger(),
    title="Relevue",
    version="1",
    urls_namespace="api",
    auth=PersonalToken(),
    description="Make a token under *Your account* and send it as `Authorization: Bearer …`. "
    "Lists take `limit` and `offset`. A refusal has an `error` that names the cause.",
)
for part in (
    collections,
    studies,
    data_sets,
    queries,
    engines,
    imports,
    guesses,
    judgments,
    results,
    comparisons,
    snapshots,
    gate,
    regions,
    jobs,
):
    api.add_router("", part.router)


def _explain(request: HttpRequest, error: Exception) -> HttpResponse:
    status, message = 400, str(error)
    if isinstance(error, ValidationError):
        causes = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors[:10])
        status, message = 422, "; ".join(causes)
    elif isinstance(error, AuthenticationError):
        status, message = 401, "The token is missing, wrong or revoked. Make one under Your account."
    elif isinstance(error, HttpError):
        status = error.status_code
    elif isinstance(error, PermissionDenied):
        status = 403
    elif isinstance(error, Http404):
        status, message = 404, "There is no such thing, or it has not been shared with you."
    elif isinstance(error, Deleted):
        status = 404
    elif isinstance(error, NotReady):
        status = 409
    response = api.create_response(request, {"error": message}, status=status)
    if status == 409:
        response["Retry-After"] = ASK_AGAIN_SECONDS
    return response


for kind in (InputError, ValidationError, HttpError, PermissionDenied, Http404):
    api.add_exception_handler(kind, _explain)  # type: ignore[arg-type]

urls = api.urls
for pattern in urls[0]:
    login_not_required(pattern.callback)  # type: ignore[type-var]
