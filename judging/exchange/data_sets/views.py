"""The pages that make a study's data set, and a study from one."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import FileResponse, Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.text import slugify

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job, JobState
from cbir_common.web import Request, revision_response
from judging.exchange.data_sets import exporting, importing
from judging.exchange.data_sets.entries import ACCOUNT_LENGTH
from judging.studies import access
from judging.studies.revisions import study_revision
from retrieval.collections.access import owned_by, require_researcher
from retrieval.collections.models import Collection

LISTED = 5


class PublicationForm(forms.Form):
    licence = forms.CharField(
        max_length=ACCOUNT_LENGTH,
        widget=forms.Textarea({"rows": 2}),
        help_text="On what terms others may use it, and whom to credit. For example: CC BY 4.0.",
    )
    account = forms.CharField(
        label="How it was judged",
        required=False,
        max_length=ACCOUNT_LENGTH,
        widget=forms.Textarea({"rows": 4}),
        help_text="Such as the assessors' background and training. The pool, the scale, the rule and the "
        "numbers of assessors and judgments are added for you.",
    )
    pictures = forms.BooleanField(
        label="Include the collection's pictures",
        required=False,
        help_text="Only if the licence lets you pass them on. The queries' pictures are always included.",
    )


class ImportForm(forms.Form):
    file = forms.FileField(label="Archive", widget=forms.FileInput({"accept": ".zip"}))
    name = forms.CharField(max_length=100, required=False, help_text="If empty, the data set's own.")
    collection = forms.ModelChoiceField(
        Collection.objects.none(),
        required=False,
        label="Pictures",
        empty_label="Make a new collection",
        help_text="A new collection gets the archive's pictures, or else just their names. "
        "Or choose one of yours that has these pictures.",
    )

    def __init__(self, user: User, *given: Any) -> None:
        super().__init__(*given)
        self.fields["collection"].queryset = owned_by(user)  # type: ignore[attr-defined]


def publish(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    asked = Job.objects.filter(scope=study.scope, kind=jobs.kind_of(exporting.write_archive)).order_by("pk")
    last = asked.last()
    form = PublicationForm(
        request.POST if request.method == "POST" else None, initial=last.params if last else None
    )
    if form.is_valid():
        try:
            exporting.queue_archive(study, exporting.Publication(**form.cleaned_data), request.user)
            return redirect("data-set", study.pk)
        except InputError as error:
            form.add_error(None, str(error))
    ready = exporting.archive_path(study).exists() and not (last and last.active)
    made = asked.filter(state=JobState.DONE).last() if ready else None
    context = {"study": study, "form": form, "made": made, "revision": study_revision(study)}
    return render(request, "exchange/data_set.html", context)


def download(request: Request, study_id: int) -> HttpResponseBase:
    study = access.study_for(request.user, study_id)
    try:
        file = exporting.archive_path(study).open("rb")
    except FileNotFoundError:
        raise Http404 from None
    name = slugify(study.name, allow_unicode=True) or "study"
    return FileResponse(file, as_attachment=True, filename=f"{name}-data-set.zip")


def take_in(request: Request) -> HttpResponse:
    require_researcher(request.user)
    activity = jobs.activity(scope := importing.scope_of(request.user))
    if "since" in request.GET:
        return revision_response(request, activity)
    form = ImportForm(request.user, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        try:
            importing.queue_import(user=request.user, **form.cleaned_data)
            return redirect("data-set-import")
        except InputError as error:
            form.add_error("file", str(error))
    done = Job.objects.filter(scope=scope, state=JobState.DONE).order_by("-pk")[:LISTED]
    studies = access.studies_of(request.user).filter(pk__in=[job.result["study_id"] for job in done])
    context = {"form": form, "job_scope": scope, "revision": activity, "studies": studies.order_by("-pk")}
    return render(request, "exchange/data_set_import.html", context)
