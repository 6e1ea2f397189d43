from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from cbir_common.web import Request, cleaned
from judging.setup import vector_imports
from judging.studies import access
from retrieval.indexes.importing import on_disk


class Import(forms.Form):
    name = forms.CharField(max_length=100)
    vectors = forms.FileField()
    ids = forms.FileField(label="Query ids")


@require_POST
def change_query_vectors(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if name := request.POST.get("remove"):
        vector_imports.remove_query_vectors(study, name)
        messages.success(request, "The query vectors are removed. Runs keep their results.")
    else:
        given = cleaned(Import(request.POST, request.FILES))
        with on_disk(given["vectors"], given["ids"]) as files:
            report = vector_imports.import_query_vectors(study, given["name"], *files, user=request.user)
        messages.success(request, report.summary)
    return redirect("runs", study.pk)
