"""A new study's first step: its pictures, and for a benchmark their vectors."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.web import Request
from judging.runs.query_vectors import imported_for
from judging.setup import services
from judging.studies import access
from judging.studies.models import Role, Study
from retrieval.collections.services import collection_revision
from retrieval.indexes.views import Import

SHOWN = 12


def is_filling(study: Study) -> bool:
    return any(job.kind.startswith("ingest.") for job in jobs.listed(study.collection.scope))


def pictures(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    collection, has_runs = study.collection, study.runs.exists()
    revision, filling = collection_revision(collection), is_filling(study)
    waiting = services.waiting_images(study).count()
    if request.method == "POST":
        if waiting and has_runs:
            raise InputError("The study has runs by now. Take the new pictures in under Settings.")
        if filling:
            raise InputError("Pictures are still being added. Try again when that is done.")
        if waiting:
            services.take_in_images(study, request.user)
        return redirect(study)
    context = {
        "study": study,
        "collection": collection,
        "collection_revision": revision,
        "shown": collection.images.exclude(blob=None).order_by("blob")[:SHOWN],
        "filling": filling,
        "waiting": waiting,
        "has_runs": has_runs,
        "imported": imported_for(study),
        "form": Import(),
    }
    return render(request, "studies/pictures.html", context)
