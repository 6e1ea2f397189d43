import uuid
from datetime import datetime
from typing import Any, Literal, Self

from django.db.models import Max, QuerySet
from django.http import HttpResponse
from ninja import Field, Router, Schema
from pydantic import model_validator

from cbir_common.web import Request
from cbir_site.api.collections import Size
from cbir_site.api.schemas import Id, Note, paged
from judging.judgments import queue, recording, views
from judging.judgments.marks import MAX_MARKS, Mark, Receipt
from judging.judgments.models import GRADES, Judgment, Verdict, history
from judging.studies import access
from judging.studies.locks import wait_for_saves
from judging.studies.models import Role

router = Router(tags=["judgments"])

TOPIC = "/studies/{int:study_id}/topics/{int:topic_id}"


class MarkIn(Schema):
    key: uuid.UUID = Field(description="Choose a new one for each mark. Sending a key again changes nothing.")
    verdict: Verdict | None = Field(None, description="Give this or `grade`.")
    grade: int | None = Field(
        None, ge=0, le=max(GRADES.values()), description="From 0, on the study's scale."
    )
    note: Note = ""
    criteria_version: int | None = Field(None, ge=1, description="By default the present one.")

    @model_validator(mode="after")
    def says_one_thing(self) -> Self:
        if (self.verdict is None) == (self.grade is None):
            raise ValueError("give either `verdict` or `grade`")
        return self

    def mark(self) -> Mark:
        verdict = self.verdict or Verdict(f"grade_{self.grade}")
        return Mark(verdict.value, self.key, self.note, self.criteria_version)


class TileMark(MarkIn):
    tile: uuid.UUID


class ImageMark(MarkIn):
    image_id: Id


class TileMarks(Schema):
    marks: list[TileMark] = Field(max_length=MAX_MARKS)


class ImageMarks(Schema):
    marks: list[ImageMark] = Field(max_length=MAX_MARKS)


class Saved(Schema):
    refused: dict[str, str] = Field(description="The reason for each key that was not stored.")
    outdated: list[uuid.UUID] = Field([], description="Stored, but made before a send-back, so not counted.")

    @classmethod
    def of(cls, receipt: Receipt) -> dict[str, Any]:
        refused = {"refused": {str(key): reason for key, reason in receipt.refused.items()}}
        return refused | ({"outdated": receipt.outdated} if receipt.outdated else {})


class Tile(Schema):
    tile: uuid.UUID
    verdict: str
    fields: list[tuple[str, str]] = Field([], description="The catalogue's fields that assessors may see.")
    picture: Literal["awaited", "failed"] | None = Field(None, description="Given while there is none.")


class PageOut(Schema):
    page: uuid.UUID | None
    tiles: list[Tile]
    judged: int
    left: int
    version: int = Field(description="Of the topic's criteria.")


class JudgmentOut(Schema):
    id: int
    topic_id: int = Field(alias="item.topic_id")
    image_id: int = Field(alias="item.image_id")
    image: str = Field(alias="item.image.name")
    verdict: str
    grade: int | None
    assessor: str | None = Field(None, alias="assessor.username")
    source: str
    origin: str
    note: str
    criteria_version: int
    created: datetime


@router.post(f"{TOPIC}/page", response=PageOut, exclude_unset=True)
def next_page(request: Request, study_id: int, topic_id: int) -> dict[str, Any]:
    """Your unfinished page of the blind queue, or a new one. It is empty when nothing is left."""
    return queue.page_for(request.user, access.topic_for(request.user, study_id, topic_id, Role.ASSESSOR))


@router.get("/tiles/{uuid:token}/{size}.jpg")
def get_tile(request: Request, token: uuid.UUID, size: Size) -> HttpResponse:
    return views.tile_file(request, token, size)


@router.post("/tiles/marks", response=Saved, exclude_unset=True)
def mark_tiles(request: Request, given: TileMarks) -> dict[str, Any]:
    """Blind judgments, on tiles of your own pages."""
    return Saved.of(recording.record_blind(request.user, [(one.tile, one.mark()) for one in given.marks]))


@router.post(f"{TOPIC}/judgments", response=Saved, exclude_unset=True)
def mark_images(request: Request, study_id: int, topic_id: int, given: ImageMarks) -> dict[str, Any]:
    """A researcher's judgments on any images of the study, recorded as not blind. All are stored or none."""
    topic = access.topic_for(request.user, study_id, topic_id)
    return Saved.of(
        recording.record(topic, [(one.image_id, one.mark()) for one in given.marks], request.user)
    )


@router.get("/studies/{int:study_id}/judgments", response=list[JudgmentOut])
@paged
def list_judgments(request: Request, study_id: int, after: Id | None = None) -> QuerySet[Judgment]:
    """The whole history, oldest first. `after` takes the last id that you have, to fetch only what is new."""
    study = access.study_for(request.user, study_id)
    # Ids are not committed in order. One that turned up later below the last would never be fetched.
    newest = Judgment.objects.aggregate(last=Max("pk", default=0))["last"]
    wait_for_saves(study)
    access.require_whole_history(study)
    judgments = history(study).filter(pk__gt=after or 0, pk__lte=newest).order_by("pk")
    return judgments.select_related("assessor", "item__image")
