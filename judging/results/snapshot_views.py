from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from cbir_common.web import Request, cleaned
from judging.results import navigation
from judging.runs.pools import current_runs
from judging.scoring import snapshots
from judging.scoring.tag_columns import tagged_in
from judging.studies import access
from judging.studies.models import Role


class NewSnapshot(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"placeholder": "Camera-ready"}))
    note = forms.CharField(max_length=2000, required=False, widget=forms.Textarea({"rows": 2}))


def snapshot_list(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if request.method == "POST":
        snapshot = snapshots.freeze(study, user=request.user, **cleaned(NewSnapshot(request.POST)))
        messages.success(request, f"The snapshot “{snapshot}” is frozen.")
        return redirect("results-snapshots", study.pk)
    listed = snapshots.snapshots_of(study).select_related("author")
    runs = current_runs(study)
    links = navigation.links(
        lambda name: reverse(name, args=[study.pk]),
        runs=runs.exists(),
        tags=any(tagged_in(study.pk)),
        engines=runs.exclude(engine=None).exists(),
    )
    return render(
        request,
        "snapshots/list.html",
        {"study": study, "snapshots": listed, "form": NewSnapshot(), "links": links},
    )


@require_POST
def delete(request: Request, study_id: int, snapshot_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id, Role.OWNER)
    get_object_or_404(snapshots.snapshots_of(study), pk=snapshot_id).delete()
    return redirect("results-snapshots", study.pk)
