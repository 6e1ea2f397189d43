"""Runs and labels from files."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Router, Schema, UploadedFile
from pydantic import StringConstraints

from cbir_common.errors import InputError
from cbir_common.web import Request
from cbir_site.api.schemas import STUDY, Id, JobOut, Line, among_studies, paged
from judging.exchange.label_drafts import LabelImport
from judging.setup import judges
from judging.studies import access
from judging.studies.models import Judge, Study

router = Router(tags=["imports"])


class Submitted(Schema):
    job: JobOut | None = Field(description="Null for a preview.")
    matched: list[dict[str, Any]] = Field(
        description="For each file: what matched the study and what did not."
    )


class GradeChoices(Schema):
    level: int | None = Field(None, ge=1, description="In a yes-or-no study, the lowest relevant grade.")
    grades: list[Annotated[str, StringConstraints(pattern=r"^[0-9]{1,4}=[0-9]$")]] = Field(
        [], description="In a graded study, for each grade that is off its scale: THEIRS=OURS."
    )
    preview: bool = False
    allow_unmatched: bool = False

    @property
    def grade_map(self) -> dict[int, int]:
        return {int(pair[:-2]): int(pair[-1]) for pair in self.grades}


class LabelsIn(GradeChoices):
    name: Line = Field("", max_length=180, description="By default the file's.")
    topic_id: Id | None = Field(None, description="For a table without a column of topics.")
    replaces: Id | None = Field(None, description="An earlier import, which is then set aside.")
    complete: bool | None = Field(
        None, description="What it does not list for a topic is not relevant. By default only with `setup`."
    )
    setup: Literal["easy", "medium", "hard"] | None = Field(None, description="For easy and hard images.")


class LabelsOut(Schema):
    job: JobOut | None = Field(description="Null for a preview.")
    matched: dict[str, Any]
    forecast: dict[str, int] = Field(description="In a preview: how many labels would meet each fate.")


class ImportOut(Schema):
    id: int
    name: str = Field(alias="origin")
    counts: bool
    complete: bool = Field(alias="is_complete")
    created: datetime


class ImportChange(Schema):
    counts: bool = Field(description="False sets it aside, and true counts it again.")


@router.post(f"{STUDY}/runs/trec", response=Submitted, **among_studies("submit_runs"))
def submit_runs(
    request: Request,
    study_id: int,
    files: File[list[UploadedFile]],
    name: Form[str] = "",
    preview: Form[bool] = False,
    allow_unmatched: Form[bool] = False,
    order: Form[Literal["score", "rank"] | None] = None,
) -> dict[str, Any]:
    """Run files from another system, each named by its tag or else by its file. One file can take a `name`.

    A file with unknown ids or without some of the queries is refused, unless `allow_unmatched` is set.
    So is one whose ranks contradict its scores, as distances do, unless `order` says which is right.
    """
    from judging.exchange.matching import first_mismatch
    from judging.exchange.outside_runs import accept_runs, stage_runs

    study = access.study_for(request.user, study_id)
    draft = stage_runs(study, [(file.name or "run", file) for file in files])
    matched = draft.preview()["runs"]
    mismatch = None if allow_unmatched else next(filter(None, map(first_mismatch, matched)), None)
    if preview or mismatch:
        draft.discard()
    if mismatch and not preview:
        raise InputError(f"{mismatch} Mend the file, or send allow_unmatched=true.")
    try:
        names = [name] if name else [run["name"] for run in matched]
        job = None if preview else accept_runs(study, draft, names, request.user, order=order or "")
    except InputError:
        draft.discard()
        raise
    return {"job": job, "matched": matched}


@router.post(f"{STUDY}/labels", response=LabelsOut)
def import_labels(
    request: Request, study_id: int, given: Form[LabelsIn], file: File[UploadedFile]
) -> dict[str, Any]:
    """Qrels, a table or JSON. A file with unknown ids is refused, unless `allow_unmatched` is set."""
    from judging.exchange.earlier_labels import accept_labels, stage_label_file
    from judging.exchange.matching import first_mismatch

    study = access.study_for(request.user, study_id)
    topic = get_object_or_404(study.topics, pk=given.topic_id) if given.topic_id else None
    replaces = get_object_or_404(_imports(study), pk=given.replaces) if given.replaces else None
    draft, job = stage_label_file(study, file.name or "labels", file, topic), None
    try:
        choices = given.level, replaces, given.grade_map, given.complete, given.setup or ""
        chosen = LabelImport(study, draft, " ".join(given.name.split()), *choices)
        if given.preview:
            forecast = {} if chosen.undecided else sum(chosen.forecast().values(), Counter[str]())
            return {"job": None, "matched": chosen.preview, "forecast": forecast}
        if not given.allow_unmatched and (mismatch := first_mismatch(chosen.preview)):
            raise InputError(f"{mismatch} Mend the file, or send allow_unmatched=true.")
        job = accept_labels(chosen, request.user)
        return {"job": job, "matched": chosen.preview, "forecast": {}}
    finally:
        if not job:
            draft.discard()


@router.get(f"{STUDY}/imports", response=list[ImportOut])
@paged
def list_imports(request: Request, study_id: int) -> QuerySet[Judge]:
    """Of labels, or in a region study of truth."""
    return _imports(access.any_study_for(request.user, study_id))


@router.patch(f"{STUDY}/imports/{{int:judge_id}}", response=ImportOut)
def change_import(request: Request, study_id: int, judge_id: int, given: ImportChange) -> Judge:
    judge = get_object_or_404(_imports(access.any_study_for(request.user, study_id)), pk=judge_id)
    judges.switch(judge, counts=given.counts)
    return judge


def _imports(study: Study) -> QuerySet[Judge]:
    return study.judges.filter(user=None, arrival="").order_by("pk")
