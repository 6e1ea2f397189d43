from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render

from cbir_common.web import page_of
from cbir_site.manual import pages
from cbir_site.manual.search import search

FOUND_A_PAGE = 20


def front(request: HttpRequest) -> HttpResponse:
    """The table of contents, or what a search found."""
    if asked := request.GET.get("find", "").strip():
        found = page_of(request, search(asked), FOUND_A_PAGE)
        return render(request, "manual/found.html", {"asked": asked, "page": found})
    return render(request, "manual/page.html", {"text": pages.page(pages.CONTENTS), "is_front": True})


def read(request: HttpRequest, page: str) -> HttpResponseBase:
    path = pages.files().get(page)
    if path is None:
        raise Http404
    if path.suffix != ".md":
        return FileResponse(path.open("rb"))
    return render(request, "manual/page.html", {"text": pages.page(page)})
