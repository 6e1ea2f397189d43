import json

from django.contrib.auth.models import Group
from django.http import HttpRequest, JsonResponse
from django.urls import path

from cbir_site import urls


def write_one_row(request: HttpRequest) -> JsonResponse:
    Group.objects.create(name=json.loads(request.body)["name"])
    return JsonResponse({})


urlpatterns = [path("bare", write_one_row), *urls.urlpatterns]
