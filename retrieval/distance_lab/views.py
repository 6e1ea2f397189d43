from django.http import HttpResponse
from django.shortcuts import redirect, render

from cbir_common.web import Request
from retrieval.collections import access
from retrieval.collections.services import collection_revision
from retrieval.distance_lab import lab, page


def lab_page(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    if request.method == "POST":
        chosen = page.Chosen.read(request.POST)
        lab.ensure_fits(collection, chosen.setting, chosen.tolerances, request.user)
        return redirect(request.path + chosen.full_link)
    revision, chosen = collection_revision(collection), page.Chosen.read(request.GET)
    fits = chosen.setting.fits(collection)
    context = page.context(collection, chosen, fits, fits) | {"revision": revision}
    return render(request, "distances/collection.html", context)
