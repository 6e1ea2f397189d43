from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from ninja import Field, File, Form, Router, Schema, UploadedFile

from cbir_common.errors import InputError
from cbir_common.web import Request
from cbir_site.api.schemas import Id, JobOut, Line, Name, Text, paged
from judging.runs import services as runs
from judging.runs.models import Run
from judging.setup import queries, services, topics
from judging.studies import access
from judging.studies.models import MAX_DEPTH, Query, Role, Study, Topic
from retrieval.collections import blobs
from retrieval.collections.access import owned_collection, require_researcher

router = Router(tags=["studies"])

STUDY = "/studies/{int:study_id}"


class StudyIn(Schema):
    name: Name
    collection_id: Id
    depth: int = Field(34, ge=1, le=MAX_DEPTH)


class StudyOut(Schema):
    """All that an assessor may know of a study."""

    id: int
    name: str
    kind: str


class StudyDetail(StudyOut):
    description: str
    collection_id: int
    depth: int
    label_rule: str
    assessors_per_image: int


class TopicIn(Schema):
    title: Name
    criteria: Text = ""


class TopicOut(Schema):
    id: int
    title: str
    criteria: str
    criteria_version: int


class QueryOut(Schema):
    id: int
    topic_id: int
    name: str
    text: str
    withdrawn: bool
    own_images: list[int]


class RunsIn(Schema):
    methods: list[Line] = Field(min_length=1, max_length=100, examples=[["classic", "color:0.6+texture:0.4"]])


class RunOut(Schema):
    id: int
    name: str
    method: str
    provenance: dict[str, Any]
    withdrawn: bool
    job_id: int | None
    finished: datetime | None


class Submitted(Schema):
    job: JobOut | None = Field(description="Null for a preview.")
    matched: list[dict[str, Any]] = Field(
        description="For each file: what matched the study and what did not."
    )


@router.get("/studies", response=list[StudyOut])
@paged
def list_studies(request: Request) -> QuerySet[Study]:
    return access.studies_of(request.user, Role.ASSESSOR).order_by("pk")


@router.post("/studies", response=StudyDetail)
def create_study(request: Request, given: StudyIn) -> Study:
    require_researcher(request.user)
    collection = owned_collection(request.user, given.collection_id)
    return services.create_study(given.name, collection, request.user, depth=given.depth)


@router.get(STUDY, response=StudyDetail)
def get_study(request: Request, study_id: int) -> Study:
    return access.any_study_for(request.user, study_id)


@router.get(f"{STUDY}/topics", response=list[TopicOut])
@paged
def list_topics(request: Request, study_id: int) -> QuerySet[Topic]:
    return access.any_study_for(request.user, study_id, Role.ASSESSOR).topics.all()


@router.post(f"{STUDY}/topics", response=TopicOut)
def create_topic(request: Request, study_id: int, given: TopicIn) -> Topic:
    return topics.create_topic(
        access.any_study_for(request.user, study_id), given.title, given.criteria, request.user
    )


@router.get(f"{STUDY}/queries", response=list[QueryOut])
@paged
def list_queries(request: Request, study_id: int) -> QuerySet[Query]:
    return Query.objects.filter(topic__study=access.study_for(request.user, study_id))


@router.post(f"{STUDY}/topics/{{int:topic_id}}/queries", response=list[QueryOut])
def add_queries(
    request: Request, study_id: int, topic_id: int, files: File[list[UploadedFile]]
) -> list[Query]:
    """One query for each picture. Returns those that the topic did not have."""
    topic = access.topic_for(request.user, study_id, topic_id)
    named = [(file.name or "", file) for file in files]
    drafts = [
        Query(topic=topic, name=name, blob=blobs.store(file, file.size or 0, name)) for name, file in named
    ]
    return queries.add_queries(topic.study, drafts, request.user)


@router.get(f"{STUDY}/runs", response=list[RunOut])
@paged
def list_runs(request: Request, study_id: int) -> QuerySet[Run]:
    return access.any_study_for(request.user, study_id).runs.all()


@router.post(f"{STUDY}/runs", response=list[RunOut])
def queue_runs(request: Request, study_id: int, given: RunsIn) -> list[Run]:
    """Runs Relevue's own methods. Follow each run's job."""
    return runs.queue_runs(access.study_for(request.user, study_id), given.methods, request.user)


@router.post(f"{STUDY}/runs/trec", response=Submitted)
def submit_runs(
    request: Request,
    study_id: int,
    files: File[list[UploadedFile]],
    preview: Form[bool] = False,
    allow_unmatched: Form[bool] = False,
    order: Form[Literal["score", "rank"] | None] = None,
) -> dict[str, Any]:
    """Run files from another system, each named by its tag or else by its file.

    A file with unknown ids or without some of the queries is refused, unless `allow_unmatched` is set.
    So is one whose ranks contradict its scores, as distances do, unless `order` says which is right.
    """
    from judging.exchange.outside_runs import accept_runs, stage_runs

    study = access.study_for(request.user, study_id)
    draft = stage_runs(study, [(file.name or "run", file) for file in files])
    matched = draft.preview()["runs"]
    mismatch = None if allow_unmatched else next(filter(None, map(_mismatch, matched)), None)
    if preview or mismatch:
        draft.discard()
    if mismatch and not preview:
        raise InputError(f"{mismatch} Mend the file, or send allow_unmatched=true.")
    try:
        names = [run["name"] for run in matched]
        job = None if preview else accept_runs(study, draft, names, request.user, order=order or "")
    except InputError:
        draft.discard()
        raise
    return {"job": job, "matched": matched}


def _mismatch(run: dict[str, Any]) -> str | None:
    problems = {
        f"{flaw} {kind}": run[kind][flaw]
        for kind in ("queries", "images")
        for flaw in ("unknown", "ambiguous")
    }
    for problem, found in (problems | {"queries without results": run["missing"]}).items():
        if found["count"]:
            return f"{run['source']} has {problem} ({found['count']:,}), such as {found['examples'][0]}."
    return None
