from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from cbir_common.web import Request, cleaned, page_of
from retrieval.collections import access
from retrieval.collections.keywords import services
from retrieval.collections.keywords.models import KeywordSource


class KeywordTable(forms.Form):
    table = forms.FileField(label="CSV file")


def keyword_list(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    counts = dict(collection.keywords.values_list("source").annotate(count=Count("*")))
    context = {
        "collection": collection,
        "page": page_of(request, services.commonest(collection), 300),
        "sources": [(source.label, counts.get(source, 0)) for source in KeywordSource],
        "has_imported": KeywordSource.TABLE in counts,
    }
    return render(request, "keywords/list.html", context)


@require_POST
def import_table(request: Request, collection_id: int) -> HttpResponse:
    collection = access.owned_collection(request.user, collection_id)
    file = cleaned(KeywordTable(request.POST, request.FILES))["table"]
    images, unknown = services.import_table(collection, file, file.name)
    messages.success(request, f"Read the keywords of {images:,} image{pluralize(images)}.")
    if unknown:
        names = ", ".join(name[:100] for name in unknown[:5])
        messages.warning(request, f"Passed over {len(unknown):,} not in this collection, such as {names}.")
    return redirect("keywords", collection.pk)


@require_POST
def forget_tables(request: Request, collection_id: int) -> HttpResponse:
    services.forget_tables(access.owned_collection(request.user, collection_id))
    messages.success(request, "The keywords from CSV files are removed.")
    return redirect("keywords", collection_id)
