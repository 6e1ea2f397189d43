"""Studies, their images and their runs."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from ninja import Field, Router, Schema

from cbir_common.errors import InputError
from cbir_common.web import Request
from cbir_site.api.schemas import STUDY, Id, Line, Name, Text, paged
from judging.runs import services as runs
from judging.runs.models import Run
from judging.setup import services
from judging.studies import access
from judging.studies.models import MAX_ASSESSORS, MAX_DEPTH, Kind, LabelRule, Role, Study, yes_or_no
from retrieval.collections.access import owned_collection, require_researcher
from retrieval.collections.models import Image

router = Router(tags=["studies"])


class StudyIn(Schema):
    name: Name
    collection_id: Id
    kind: Kind = Kind.RELEVANCE
    depth: int = Field(34, ge=1, le=MAX_DEPTH)
    scale: list[Name] = Field(yes_or_no(), min_length=2, max_length=5, description="From grade 0 up.")
    threshold: int = Field(1, ge=1, le=4, description="The lowest grade that is relevant.")


class StudyChange(Schema):
    name: Name | None = None
    description: Text | None = None
    depth: int | None = Field(None, ge=1, le=MAX_DEPTH)
    scale: list[Name] | None = Field(None, min_length=2, max_length=5)
    threshold: int | None = Field(None, ge=1, le=4)
    label_rule: LabelRule | None = None
    assessors_per_image: int | None = Field(None, ge=1, le=MAX_ASSESSORS)
    overlap_percent: int | None = Field(None, ge=0, le=100)


class StudyOut(Schema):
    """All that an assessor may know of a study."""

    id: int
    name: str
    kind: str
    scale: list[str]


class StudyDetail(StudyOut):
    description: str
    collection_id: int
    depth: int
    threshold: int
    label_rule: str
    assessors_per_image: int
    overlap_percent: int


class ImageChange(Schema):
    name: Text = Field(description="With its folder.")
    withdrawn: bool


class NamedImage(Schema):
    id: int
    name: str


class RunsIn(Schema):
    methods: list[Line] = Field(min_length=1, max_length=100, examples=[["classic", "color:0.6+texture:0.4"]])


class RunOut(Schema):
    id: int
    name: str
    method: str
    engine_id: int | None
    provenance: dict[str, Any]
    withdrawn: bool
    job_id: int | None
    finished: datetime | None


@router.get("/studies", response=list[StudyOut])
@paged
def list_studies(request: Request) -> QuerySet[Study]:
    return access.studies_of(request.user, Role.ASSESSOR).order_by("pk")


@router.post("/studies", response=StudyDetail)
def create_study(request: Request, given: StudyIn) -> Study:
    require_researcher(request.user)
    collection = owned_collection(request.user, given.collection_id)
    settings = given.model_dump(mode="json", exclude={"collection_id"})
    return services.create_study(collection=collection, owner=request.user, **settings)


@router.get(STUDY, response=StudyDetail)
def get_study(request: Request, study_id: int) -> Study:
    return access.any_study_for(request.user, study_id)


@router.patch(STUDY, response=StudyDetail)
def change_study(request: Request, study_id: int, given: StudyChange) -> Study:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    services.change_settings(study, **given.model_dump(mode="json", exclude_none=True))
    return study


@router.get(f"{STUDY}/images/withdrawn", response=list[NamedImage])
@paged
def list_withdrawn_images(request: Request, study_id: int) -> QuerySet[Image]:
    return access.any_study_for(request.user, study_id).withdrawn_images.order_by("name")


@router.patch(f"{STUDY}/images", response=NamedImage)
def change_image(request: Request, study_id: int, given: ImageChange) -> Image:
    """Withdraws an image from every ranking and score, or restores it. Its judgments stay."""
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    if not (image := study.all_images.filter(name=given.name).first()):
        raise InputError(f"The study has no image named “{given.name}”. Give the name with its folder.")
    services.withdraw_image(study, image, given.withdrawn)
    return image


@router.get(f"{STUDY}/runs", response=list[RunOut])
@paged
def list_runs(request: Request, study_id: int) -> QuerySet[Run]:
    return runs.listed_runs(access.any_study_for(request.user, study_id))


@router.post(f"{STUDY}/runs", response=list[RunOut])
def queue_runs(request: Request, study_id: int, given: RunsIn) -> list[Run]:
    """Runs Relevue's own methods. Follow each run's job."""
    return runs.queue_runs(access.study_for(request.user, study_id), given.methods, request.user)
