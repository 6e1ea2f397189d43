"""A study's topics and queries."""

import uuid
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Router, Schema, UploadedFile

from cbir_common.web import Request
from cbir_site.api.schemas import STUDY, Line, Name, Text, among_studies, paged
from judging.setup import queries, query_files, query_sets, topics
from judging.studies import access
from judging.studies.models import Query, Role, Topic
from retrieval.collections import blobs, uploads

router = Router(tags=["queries"])


class TopicIn(Schema):
    title: Name
    criteria: Text = ""


class TopicOut(Schema):
    id: int
    title: str
    criteria: str
    criteria_version: int


class QueryIn(Schema):
    text: Line = ""
    picture: Line = Field("", description="In place of a text: the name of one of the study's images.")
    id: Line = Field("", description="Its id in runs and qrels.")
    tags: list[Line] = []
    topic: Line = Field("", description="A topic's title. Without one it has a relevance of its own.")
    criteria: Text = ""


class QuerySetIn(Schema):
    queries: list[QueryIn]
    preview: bool = False


class QuerySetOut(Schema):
    new: int
    known: int = Field(description="How many the study had already.")
    amended: int = Field(description="How many of those gain an id or tags.")

    @classmethod
    def of(cls, plan: query_sets.QuerySetPlan) -> dict[str, Any]:
        return {"new": len(plan.new), "known": len(plan.known), "amended": len(plan.amended)}


class QueryOut(Schema):
    id: int
    topic_id: int
    name: str
    outside_id: str = Field(description="Its id in runs and qrels, if it was given one.")
    text: str
    tags: list[str]
    withdrawn: bool
    own_images: list[int]


class QueryChange(Schema):
    withdrawn: bool


@router.get(f"{STUDY}/topics", response=list[TopicOut], **among_studies("list_topics"))
@paged
def list_topics(request: Request, study_id: int) -> QuerySet[Topic]:
    """In a region study, these are the classes."""
    return access.any_study_for(request.user, study_id, Role.ASSESSOR).topics.all()


@router.post(f"{STUDY}/topics", response=TopicOut, **among_studies("create_topic"))
def create_topic(request: Request, study_id: int, given: TopicIn) -> Topic:
    return topics.create_topic(
        access.any_study_for(request.user, study_id), given.title, given.criteria, request.user
    )


@router.get(f"{STUDY}/queries", response=list[QueryOut], **among_studies("list_queries"))
@paged
def list_queries(request: Request, study_id: int) -> QuerySet[Query]:
    return Query.objects.filter(topic__study=access.study_for(request.user, study_id))


@router.post(f"{STUDY}/queries", response=QuerySetOut)
def add_query_set(request: Request, study_id: int, given: QuerySetIn) -> dict[str, Any]:
    """Texts, or images of the study. Sending them again adds nothing."""
    study = access.study_for(request.user, study_id)
    rows = [query_sets.QueryRow(**query.dict()) for query in given.queries]
    if given.preview:
        return QuerySetOut.of(query_sets.plan_query_set(study, rows))
    return QuerySetOut.of(query_sets.add_query_set(study, rows, request.user))


@router.post(f"{STUDY}/queries/import", response=QuerySetOut)
def import_query_set(
    request: Request, study_id: int, files: File[list[UploadedFile]], preview: Form[bool] = False
) -> dict[str, Any]:
    """A spreadsheet with any pictures that it names, perhaps zipped, or a list with one query a line."""
    study = access.study_for(request.user, study_id)
    upload = uploads.upload_name(request.user, uuid.uuid4().hex)
    try:
        uploads.receive(upload, ((file.name or "", file) for file in files))
        rows, pictures = query_files.read_set(query_files.entries_of(uploads.files(upload)))
        if preview:
            return QuerySetOut.of(query_sets.plan_query_set(study, rows, pictures))
        return QuerySetOut.of(query_sets.add_query_set(study, rows, request.user, pictures))
    finally:
        uploads.discard(upload)


@router.post(
    f"{STUDY}/topics/{{int:topic_id}}/queries", response=list[QueryOut], **among_studies("add_queries")
)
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


@router.patch(f"{STUDY}/queries/{{int:query_id}}", response=QueryOut)
def change_query(request: Request, study_id: int, query_id: int, given: QueryChange) -> Query:
    """Withdraws or restores it. No judgment is touched."""
    query = get_object_or_404(Query, topic__study=access.study_for(request.user, study_id), pk=query_id)
    queries.change_query(query, request.user, withdrawn=given.withdrawn)
    query.refresh_from_db()
    return query
