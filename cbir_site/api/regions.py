"""Region studies. One is made like any other, with the kind `regions`."""

from dataclasses import asdict
from io import BytesIO
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import FileResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Router, Schema, UploadedFile

from cbir_common.errors import InputError
from cbir_common.web import Request
from cbir_site.api.queries import TopicOut
from cbir_site.api.schemas import STUDY, Id, JobOut, Line, Name, Text, defined
from judging.evaluation.regions.formats import WRITERS
from judging.evaluation.regions.formats.files import from_streams
from judging.evaluation.regions.formats.reading import CLASSES, QUESTIONS, Reading
from judging.evaluation.regions.scores import Tally
from judging.regions import classes, exporting, importing, numbering
from judging.regions.forms import CONFIDENCE, lens_of
from judging.regions.prepared import prepare
from judging.regions.region_sets import region_set_of
from judging.regions.results import Result, result_of
from judging.regions.uploads import Upload
from judging.regions.views import region_study
from judging.studies.models import Study, Topic

router = Router(tags=["regions"])

REGIONS = f"{STUDY}/regions"


class ClassesIn(Schema):
    names: list[Name] = Field(max_length=1000)


class RegionImportIn(Schema):
    holds: Literal["truth", "detections"]
    name: Line = Field("", max_length=100, description="The run's name, or whose truth it is.")
    preview: bool = False
    answers: list[Text] = Field([], description="For what the files leave unsaid, each as QUESTION=ANSWER.")


class GuessOut(Schema):
    answer: str
    reason: str
    doubtful: bool
    choices: dict[str, str]


class RegionImportOut(Schema):
    job: JobOut | None = Field(description="Null for a preview.")
    format: str
    regions: int
    images: int
    new_classes: list[str]
    left_out: list[str]
    warnings: list[str]
    guesses: dict[str, GuessOut]


class RegionRun(Schema):
    id: int
    name: str
    figures: dict[str, float | None] = Field(description="AP and AR, and the outcomes at `confidence`.")
    classes: dict[str, dict[str, float | None]]


class RegionScores(Schema):
    caption: str
    caveat: str
    runs: list[RegionRun]


@router.post(f"{REGIONS}/classes", response=list[TopicOut])
def regions_add_classes(request: Request, study_id: int, given: ClassesIn) -> QuerySet[Topic]:
    """Adds those that the study lacks, and returns all."""
    study = region_study(request, study_id)
    classes.add_classes(study, "\n".join(given.names), request.user)
    return study.topics.all()


@router.post(f"{REGIONS}/import", response=RegionImportOut)
def regions_import(
    request: Request, study_id: int, given: Form[RegionImportIn], files: File[list[UploadedFile]]
) -> dict[str, Any]:
    """COCO, VOC, YOLO or PNG files, perhaps zipped. A doubtful guess is refused until it is answered."""
    study, scored = region_study(request, study_id), given.holds == "detections"
    stated = _stated(study, given.answers)
    contents = from_streams((file.name or "", file) for file in files)
    prepared = prepare(study, contents, scored, Reading(stated))
    mapping, job = prepared.mapping, None
    guesses = {
        question: guess._asdict() | {"choices": _choices(study, question)}
        for question, guess in mapping.reading.guesses.items()
    }
    if not given.preview:
        for question, guess in mapping.reading.guesses.items():
            if question not in stated and (guess.doubtful or not guess.answer):
                offered = "|".join(_choices(study, question)) or "one name a line"
                about = "Classes" if question == CLASSES else QUESTIONS[question].title
                raise InputError(f"{about}: {guess.reason} Settle it in `answers`, as {question}={offered}.")
        name = " ".join(given.name.split()) or importing.default_name(
            [file.name or "" for file in files], scored
        )
        upload = Upload.save(study.pk, contents)
        job = importing.confirm(study, upload, name, scored, request.user, stated, prepared.digest)
    shown = {key: getattr(mapping, key) for key in ("format", "regions", "images", "left_out", "warnings")}
    return shown | {"job": job, "new_classes": prepared.new_classes, "guesses": guesses}


def _choices(study: Study, question: str) -> dict[str, str]:
    return {} if question == CLASSES else numbering.answers(study, question)


def _stated(study: Study, answers: list[str]) -> dict[str, str]:
    stated = {question: answer for question, _, answer in (text.partition("=") for text in answers)}
    for question, answer in stated.items():
        if question not in (*QUESTIONS, CLASSES):
            raise InputError(
                f"There is no question “{question}”. They are: {', '.join([*QUESTIONS, CLASSES])}."
            )
        if (choices := _choices(study, question)) and answer not in choices:
            raise InputError(f"The answer to “{question}” is one of: {', '.join(choices)}.")
    return stated


@router.get(f"{REGIONS}/scores", response=RegionScores)
def regions_scores(
    request: Request,
    study_id: int,
    run: Id | None = None,
    protocol: Literal["coco", "voc"] = "coco",
    shapes: Literal["boxes", "masks"] = "boxes",
    iou: float | None = None,
    confidence: float = CONFIDENCE,
    author: Line = "",
) -> dict[str, Any]:
    """As on the Score page, for one run or all. There are none until an image has truth."""
    study = region_study(request, study_id)
    lens, region_set = lens_of(study, request.GET), region_set_of(study)
    runs = [one for one in lens.runs if run in (None, one.pk)] if region_set.counting(lens.author) else []
    return {
        "caption": lens.caption,
        "caveat": region_set.caveat(lens.author),
        "runs": [_plain(result_of(region_set, one, lens)) for one in runs],
    }


def _plain(result: Result) -> dict[str, Any]:
    def outcomes(tally: Tally) -> dict[str, Any]:
        return asdict(tally) | {"precision": tally.precision, "recall": tally.recall, "F1": tally.f1}

    return {
        "id": result.run.pk,
        "name": result.run.name,
        "figures": result.scores.summary | outcomes(result.tally) | {"mIoU": result.mean_iou},
        "classes": {
            row["name"]: row["figures"] | outcomes(row["tally"]) | {"IoU": defined(row["iou"])}
            for row in result.classes
        },
    }


@router.get(f"{REGIONS}/export", description=f"The truth, or a `run`. Formats: {', '.join(WRITERS)}.")
def regions_export(
    request: Request,
    study_id: int,
    format: Line = "coco",
    run: Id | None = None,
    author: Line = "",
    confidence: float = CONFIDENCE,
    everywhere: bool = False,
) -> HttpResponseBase:
    study = region_study(request, study_id)
    if format not in WRITERS:
        raise InputError(f"The format is one of: {', '.join(WRITERS)}.")
    if run:
        chosen = get_object_or_404(study.runs.exclude(finished=None), pk=run)
        name, content = exporting.export_run(chosen, format, confidence, everywhere)
    else:
        name, content = exporting.export_truth(study, format, author)
    return FileResponse(BytesIO(content), as_attachment=True, filename=name)
