"""An import, from its upload through its preview to its confirmation."""

import json
from typing import Any

import numpy as np
from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from cbir_common.errors import InputError
from cbir_common.web import Request, cleaned
from cbir_common.wording import some
from judging.evaluation.regions.formats import files
from judging.evaluation.regions.formats.reading import CLASSES, QUESTIONS, Reading
from judging.regions import importing, numbering, overlays
from judging.regions.forms import ImportForm
from judging.regions.prepared import Prepared, prepare
from judging.regions.uploads import Upload
from judging.regions.views import region_study
from judging.studies.models import Study
from retrieval.collections.uploads import named_files

PICTURES = 6
REGIONS_DRAWN = 20
EXAMPLES = 5


class Token(forms.Form):
    upload = forms.UUIDField()


class Answers(forms.Form):
    """Each question comes back beside what the page showed for it, so a changed answer is a statement."""

    name = forms.CharField(max_length=100)
    seen = forms.CharField(required=False)
    stated = forms.MultipleChoiceField(choices=[(key, key) for key in (*QUESTIONS, CLASSES)], required=False)

    def statements(self, study: Study) -> tuple[dict[str, str], bool]:
        """What has been stated so far, and whether any of it is new."""
        stated, new = {}, False
        for question in (*QUESTIONS, CLASSES):
            answer, shown = (_tidy(self.data.get(key, "")) for key in (question, f"shown-{question}"))
            if answer and question != CLASSES and answer not in numbering.answers(study, question):
                raise InputError(f"{QUESTIONS[question].title}: choose one of the answers offered.")
            if answer != shown or question in self.cleaned_data["stated"]:
                stated[question], new = answer, new or answer != shown
        return stated, new


def _tidy(text: str) -> str:
    return "\n".join(line.strip() for line in text.replace("\0", "").splitlines() if line.strip())


def import_files(request: Request, study_id: int) -> HttpResponse:
    study = region_study(request, study_id)
    if "upload" in request.GET:
        return _decide(request, study, Upload(study.pk, cleaned(Token(request.GET))["upload"].hex))
    if request.method != "POST":
        return redirect("regions-files", study.pk)
    given, uploads = cleaned(ImportForm(request.POST)), named_files(request)
    if not uploads:
        raise InputError("Choose the files to import.")
    scored = given["holds"] == "detections"
    upload = Upload.save(study.pk, files.from_streams(uploads))
    upload.hold(given["name"] or importing.default_name([name for name, _ in uploads], scored), scored)
    return redirect(f"{request.path}?upload={upload.token}")


def _page_of(scored: bool) -> str:
    return "regions-runs" if scored else "regions-files"


def _decide(request: Request, study: Study, upload: Upload) -> HttpResponse:
    if job := importing.job_of(study, upload):
        return redirect(_page_of(job.params.get("scored", False)), study.pk)
    if "discard" in request.POST:
        upload.discard()
        return redirect(_page_of("detections" in request.POST), study.pk)
    (name, scored), stated = upload.held_as(), dict[str, str]()
    if request.method == "POST":
        given = cleaned(form := Answers(request.POST))
        name, (stated, new) = " ".join(given["name"].split()), form.statements(study)
        if given["seen"] and not new and "again" not in request.POST:
            importing.confirm(study, upload, name, scored, request.user, stated, given["seen"])
            return redirect(_page_of(scored), study.pk)
    reading = Reading(stated)
    context: dict[str, Any] = {"study": study, "name": name, "scored": scored, "belongs_to": _page_of(scored)}
    try:
        prepared = prepare(study, upload.read(), scored, reading)
    except InputError as error:
        context |= {"error": str(error), "questions": _questions(study, reading)}
        return render(request, "regions/preview.html", context, status=400)
    return render(request, "regions/preview.html", context | _shown(study, prepared, name))


def _questions(study: Study, reading: Reading) -> list[dict[str, Any]]:
    return [
        {"key": key, "guess": guess, "stated": bool(reading.stated.get(key))}
        | (
            {}
            if key == CLASSES
            else {"title": QUESTIONS[key].title, "answers": numbering.answers(study, key).items()}
        )
        for key, guess in reading.guesses.items()
    ]


def _shown(study: Study, prepared: Prepared, name: str) -> dict[str, Any]:
    mapping = prepared.mapping
    settled = all(guess.answer for guess in mapping.reading.guesses.values())
    shown = {
        "mapping": mapping,
        "questions": _questions(study, mapping.reading),
        "seen": prepared.digest if settled else "",
        "spellings": _some(mapping.spellings),
        "left_out": _some(mapping.left_out),
        "new_classes": some(prepared.new_classes, 12),
        "tiles": _tiles(prepared),
    }
    if prepared.truth:
        covered = {prepared.layout.image_ids[at] for at in prepared.truth.covered}
        own = study.sheets.filter(assessor=None, origin=name).values_list("image", flat=True)
        shown |= {"revised": len(covered.intersection(own)), "set_aside": name in study.set_aside}
    return shown


def _some(texts: list[str]) -> dict[str, Any]:
    return {"count": len(texts), "examples": texts[:EXAMPLES]}


def _tiles(prepared: Prepared) -> list[dict[str, str]]:
    """Pictures from all through the files, with their most confident regions, over any truth."""
    catalogue, regions = prepared.dataset
    images, tiles = np.unique(regions.image), []
    for image in images[np.linspace(0, len(images) - 1, min(len(images), PICTURES)).astype(int)].tolist():
        own = regions[regions.image == image]
        drawn = overlays.plain(catalogue, own[np.argsort(-own.score, kind="stable")[:REGIONS_DRAWN]])
        if (known := prepared.known) is not None:
            beneath = overlays.plain(catalogue, known[np.flatnonzero(known.image == image)[:REGIONS_DRAWN]])
            drawn += [shape | {"name": "", "flag": "", "side": "truth"} for shape in beneath]
        picture = catalogue.images[image]
        scene = overlays.scene(prepared.layout.image_ids[image], picture, "large", drawn)
        tiles.append({"name": picture.name, "json": json.dumps(scene)})
    return tiles
