from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.jobs.services import activity
from cbir_common.web import Request, revision_response
from retrieval.collections.access import require_administrator
from retrieval.engine.descriptors import added, neural
from retrieval.indexes.networks import services


class NewModel(forms.Form):
    source = forms.CharField(
        label="Model",
        max_length=500,
        help_text="Its name on the Hugging Face hub, such as google/vit-base-patch16-224 or "
        "timm/resnet18.a1_in1k, or the full path of a folder on the server.",
    )
    name = forms.CharField(
        max_length=40, required=False, help_text="What methods will call it. By default its own name."
    )
    revision = forms.CharField(
        max_length=100, required=False, help_text="A branch, tag or commit on the hub. By default the newest."
    )


def model_page(request: Request) -> HttpResponse:
    require_administrator(request.user)
    form = NewModel(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            services.add_model(**form.cleaned_data, user=request.user)
            return redirect("models")
        except InputError as error:
            form.add_error(None, str(error))
    context = {
        "form": form,
        "revision": activity(services.SCOPE),
        "models": list(filter(None, map(added.find, added.names()))),
        "missing": neural.missing(),
        "scope": services.SCOPE,
    }
    return render(request, "indexes/models.html", context)


def revision(request: Request) -> HttpResponse:
    require_administrator(request.user)
    return revision_response(request, activity(services.SCOPE))


@require_POST
def remove(request: Request) -> HttpResponse:
    require_administrator(request.user)
    services.remove_model(request.POST.get("name", ""))
    messages.success(request, "The model is removed. Runs that it made keep their results.")
    return redirect("models")
