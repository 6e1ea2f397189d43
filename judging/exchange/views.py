"""The Import and export tab. Polars is loaded only when a file is read."""

from collections import Counter
from typing import IO, cast
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common.web import Request, cleaned
from judging.exchange import exports
from judging.exchange.drafts import Draft
from judging.exchange.label_drafts import LabelImport
from judging.results.scope import id_field, scope_for
from judging.studies import access
from judging.studies.models import Study


class LabelFile(forms.Form):
    file = forms.FileField()
    topic = id_field()


class LabelChoices(forms.Form):
    origin = forms.CharField(label="Name", max_length=180, required=False)
    level = forms.IntegerField(label="Lowest relevant grade", min_value=1, required=False)
    replaces = id_field()


def exchange(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    context = scope.context() | {"topics": scope.study.topics.all()}
    return render(request, "exchange/overview.html", context)


def export(request: Request, study_id: int, name: str) -> HttpResponseBase:
    study_state = scope_for(request, study_id).study_state
    if name not in exports.FILES or (study_state.snapshot and name in exports.NOT_FROZEN):
        raise Http404
    file = exports.FILES[name](exports.Exports(study_state))
    return FileResponse(file, as_attachment=True, filename=f"{study_state.file_name}-{name}")


def export_run(request: Request, study_id: int, run_id: int) -> HttpResponseBase:
    scope = scope_for(request, study_id)
    if (place := scope.place_of(run_id)) is None:
        raise Http404
    run = scope.run_set.runs[place]
    file = exports.text_file(exports.Exports(scope.study_state).run(run))
    return FileResponse(file, as_attachment=True, filename=exports.run_file_name(run))


def _to_preview(draft: Draft) -> HttpResponse:
    return redirect("exchange-preview", draft.study_id, draft.token)


@require_POST
def upload_runs(request: Request, study_id: int) -> HttpResponse:
    from judging.exchange.outside_runs import stage_runs

    study = access.study_for(request.user, study_id)
    files = [(file.name or "", cast(IO[bytes], file.file)) for file in request.FILES.getlist("files")]
    return _to_preview(stage_runs(study, files))


@require_POST
def upload_labels(request: Request, study_id: int) -> HttpResponse:
    from judging.exchange.earlier_labels import stage_label_file

    study = access.study_for(request.user, study_id)
    given = cleaned(LabelFile(request.POST, request.FILES))
    topic = get_object_or_404(study.topics, pk=given["topic"]) if given["topic"] else None
    return _to_preview(stage_label_file(study, given["file"].name, given["file"], topic))


def folder_labels(request: Request, study_id: int) -> HttpResponse:
    from judging.exchange.earlier_labels import folder_names, stage_folders

    study = access.study_for(request.user, study_id)
    topics = list(study.topics.all())
    if request.method == "POST":
        chosen = {topic.pk: request.POST.get(f"folder-{topic.pk}", "") for topic in topics}
        return _to_preview(stage_folders(study, chosen, request.POST.get("others") == "pooled"))
    folders = {folder.casefold(): folder for folder in folder_names(study)}
    rows = [(topic, folders.get(topic.title.casefold(), "")) for topic in topics]
    return render(
        request,
        "exchange/folders.html",
        {"study": study, "rows": rows, "folders": list(folders.values())[:1000]},
    )


def preview(request: Request, study_id: int, token: UUID) -> HttpResponse:
    from judging.exchange.earlier_labels import confirmed
    from judging.exchange.outside_runs import accept_runs

    study = access.study_for(request.user, study_id)
    draft = Draft(study.pk, str(token))
    if confirmed(study, draft):
        messages.info(request, "That import had been confirmed already.")
    elif "discard" in request.POST:
        draft.discard()
    elif (shown := draft.preview())["kind"] == "labels":
        return _preview_labels(request, study, draft)
    elif request.method != "POST":
        return render(request, "exchange/preview_runs.html", {"study": study, "preview": shown})
    else:
        names, close_gaps = request.POST.getlist("names"), request.POST.get("gaps") == "close"
        accept_runs(study, draft, names, request.user, close_gaps, request.POST.get("order", ""))
    return redirect("exchange", study.pk)


def _preview_labels(request: Request, study: Study, draft: Draft) -> HttpResponse:
    from judging.exchange.earlier_labels import accept_labels

    given = cleaned(LabelChoices(request.POST or request.GET))
    if request.POST.get("step") == "look":
        return redirect(
            f"{request.path}?{urlencode({name: value for name, value in given.items() if value})}"
        )
    imports = study.judges.filter(user=None).order_by("-pk")
    replaces = get_object_or_404(imports, pk=given["replaces"]) if given["replaces"] else None
    chosen = LabelImport(study, draft, given["origin"], given["level"], replaces)
    if request.method == "POST":
        accept_labels(chosen, request.user)
        return redirect("exchange", study.pk)
    forecast = chosen.forecast() if chosen.level else {}
    context = {
        "study": study,
        "chosen": chosen,
        "preview": chosen.preview,
        "imports": [judge for judge in imports if judge.counts or judge == replaces],
        "forecast": list(forecast.items()),
        "total": sum(forecast.values(), Counter[str]()),
    }
    return render(request, "exchange/preview_labels.html", context)
