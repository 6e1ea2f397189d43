from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from cbir_site.manual import pages


def read(request: HttpRequest, page: str = pages.CONTENTS) -> HttpResponseBase:
    path = pages.files().get(page)
    if path is None:
        raise Http404
    if path.suffix != ".md":
        return FileResponse(path.open("rb"))
    return render(request, "manual/page.html", {"page": pages.page(page)})
