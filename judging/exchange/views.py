"""The Import and export page. Polars is loaded only when a file is read."""

from collections import Counter
from typing import IO, cast
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse, QueryDict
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

LISTED_TOPICS = 200
FORECAST_ROWS = 50


class LabelFile(forms.Form):
    file = forms.FileField()
    topic = id_field()


class LabelChoices(forms.Form):
    origin = forms.CharField(label="Name", max_length=180, required=False)
    level = forms.IntegerField(label="Lowest relevant grade", min_value=1, required=False)
    replaces = id_field()
    complete = forms.NullBooleanField(required=False)
    setup = forms.CharField(label="Set-up", max_length=10, required=False)

    def __init__(self, data: QueryDict, file_grades: list[int]) -> None:
        super().__init__(data)
        for grade in file_grades:
            self.fields[f"grade-{grade}"] = forms.IntegerField(label=f"Grade {grade}", required=False)


def exchange(request: Request, study_id: int) -> HttpResponse:
    scope = scope_for(request, study_id)
    topics = list(scope.study.topics.values("pk", "title")[: LISTED_TOPICS + 1])
    context = scope.context() | {"topics": topics if len(topics) <= LISTED_TOPICS else []}
    return render(request, "exchange/overview.html", context)


def export(request: Request, study_id: int, name: str) -> HttpResponseBase:
    study_state = scope_for(request, study_id).study_state
    if name not in exports.FILES or (study_state.snapshot and name in exports.NOT_FROZEN):
        raise Http404
    if name == "judgments.csv":
        access.require_whole_history(study_state.study)
    file = exports.FILES[name](exports.Exports(study_state))
    return FileResponse(file, as_attachment=True, filename=f"{study_state.file_name}-{name}")


def export_run(request: Request, study_id: int, run_id: int) -> HttpResponseBase:
    scope = scope_for(request, study_id)
    if (place := scope.place_of(run_id)) is None:
        raise Http404
    run = scope.run_set.runs[place]
    file = exports.text_file(exports.Exports(scope.study_state).run(run))
    return FileResponse(file, as_attachment=True, filename=exports.run_file_name(run.pk, run.name))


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
    from judging.exchange.earlier_labels import folder_names, folders_by_title, stage_folders

    study = access.study_for(request.user, study_id)
    rows = list(folders_by_title(study).items())
    # Of very many topics, those that are not listed take the folder of their name.
    listed, rest = rows[:LISTED_TOPICS], {topic.pk: folder for topic, folder in rows[LISTED_TOPICS:]}
    if request.method == "POST":
        chosen = {topic.pk: request.POST.get(f"folder-{topic.pk}", "") for topic, _ in listed} | rest
        return _to_preview(stage_folders(study, chosen, request.POST.get("others") == "pooled"))
    context = {"study": study, "rows": listed, "folders": folder_names(study)[:1000]}
    context |= {"unlisted": len(rest), "unlisted_named": sum(map(bool, rest.values()))}
    return render(request, "exchange/folders.html", context)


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
        context = {"study": study, "preview": shown, "belongs_to": "runs"}
        return render(request, "exchange/preview_runs.html", context)
    else:
        names, close_gaps = request.POST.getlist("names"), request.POST.get("gaps") == "close"
        accept_runs(study, draft, names, request.user, close_gaps, request.POST.get("order", ""))
    return redirect("runs" if "names" in request.POST else "exchange", study.pk)


def _preview_labels(request: Request, study: Study, draft: Draft) -> HttpResponse:
    from judging.exchange.earlier_labels import accept_labels

    shown = draft.preview()
    listed = [row for about in shown.get("setups", {"": shown}).values() for row in about.get("grades", [])]
    file_grades = sorted({row["grade"] for row in listed}) if study.is_graded else []
    given = cleaned(LabelChoices(request.POST or request.GET, file_grades))
    made = {name: value for name, value in given.items() if value not in (None, "")}
    if request.POST.get("step") == "look":
        return redirect(f"{request.path}?{urlencode(made)}")
    grades = {grade: made[f"grade-{grade}"] for grade in file_grades if f"grade-{grade}" in made}
    imports = study.judges.filter(user=None, arrival="").order_by("-pk")
    replaces = get_object_or_404(imports, pk=given["replaces"]) if given["replaces"] else None
    choices = given["level"], replaces, grades, given["complete"], given["setup"]
    chosen = LabelImport(study, draft, given["origin"], *choices)
    if request.method == "POST":
        accept_labels(chosen, request.user)
        return redirect("exchange", study.pk)
    forecast = {} if chosen.undecided else chosen.forecast()
    rows, total = list(forecast.items()), Counter[str]()
    for fates in forecast.values():
        total.update(fates)
    if len(rows) > FORECAST_ROWS:
        rows = sorted(rows, key=lambda row: -row[1]["reversed"] - row[1]["unjudged"])[:FORECAST_ROWS]
    context = {
        "study": study,
        "chosen": chosen,
        "typed_name": given["origin"],
        "preview": chosen.preview,
        "imports": [judge for judge in imports if judge.counts or judge == replaces],
        "forecast": rows,
        "topic_count": len(forecast),
        "total": total,
        "grades": [
            row | {"becomes": chosen.grades.get(row["grade"])} for row in chosen.preview.get("grades", [])
        ],
    }
    return render(request, "exchange/preview_labels.html", context)
