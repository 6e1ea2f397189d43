import uuid
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpResponse
from ninja import Field, File, Form, Router, Schema, UploadedFile

from cbir_common.jobs.models import Job
from cbir_common.web import Request
from cbir_site.api import catalogues, vectors
from cbir_site.api.schemas import JobOut, Line, Name, Text, paged
from retrieval.collections import access, pictures, services, uploads
from retrieval.collections.models import Collection, Image
from retrieval.engine.feedback import strategies
from retrieval.indexes.services import update_indexes
from retrieval.ingest import ingest, views
from retrieval.search import services as searching
from retrieval.search.inputs.crops import region_of
from retrieval.search.inputs.query_inputs import MAX_EXAMPLES, Example, QueryInput, Unstored
from retrieval.search.output import plain
from retrieval.search.refining.marks import MAX_MARKS
from retrieval.search.request import MAX_TOP, SearchRequest

router = Router(tags=["collections"])
router.add_router("", catalogues.router)
router.add_router("", vectors.router)

Size = Literal["thumb", "large", "full"]


class CollectionIn(Schema):
    name: Name
    description: Text = ""


class CollectionOut(Schema):
    id: int
    name: str
    description: str
    image_count: int
    field_names: list[str] = Field(description="The other columns of its catalogues.")
    shown_fields: list[str] = Field(description="What assessors see beside each picture.")


class ImageOut(Schema):
    id: int
    name: str
    width: int | None = Field(None, alias="blob.width")
    height: int | None = Field(None, alias="blob.height")
    sha256: str | None = Field(alias="blob_id", description="Null while a catalogue's row has no picture.")
    title: str
    fields: dict[str, str] | None
    address: str
    problem: str = Field(description="Why its picture cannot be had, if so.")


class IndexIn(Schema):
    methods: list[Line] = Field(["classic"], min_length=1, max_length=50)


class Indexing(Schema):
    job: JobOut | None = Field(description="Null when the indexes are up to date.")


class SearchIn(Schema):
    images: list[Line] = Field([], max_length=MAX_EXAMPLES, description="Names of images of the collection.")
    text: Line = ""
    region: Line = Field("", description="A part of each picture: left,top,right,bottom from 0 to 1.")
    method: Line = Field("", description="By default classic, or siglip for a text.")
    rerank: Line = ""
    top: int = Field(searching.DEFAULT_TOP, ge=1, le=MAX_TOP)
    relevant: list[Line] = Field([], max_length=MAX_MARKS, description="Names. They lead the results.")
    not_relevant: list[Line] = Field([], max_length=MAX_MARKS, description="Names. They are left out.")
    feedback: Line = Field(strategies.DEFAULT, description=f"One of {', '.join(strategies.STRATEGIES)}.")
    keywords: Line = Field("", description="A filter such as `rose NOT red`. Alone, it lists what passes.")
    hue: Line = Field("", description="FROM:TO, like saturation and brightness. They need the index `tone`.")
    saturation: Line = ""
    brightness: Line = ""
    radius: float | None = Field(None, description="The greatest distance, under a method that names one.")


class Hit(Schema):
    id: int
    rank: int
    name: str
    score: float
    shares: dict[str, float]
    distance: float | None = None


class Found(Schema):
    results: list[Hit]
    searched: int = Field(description="How many images passed the filters.")
    unindexed: int = Field(description="How many were not searched, since the index does not hold them yet.")
    provenance: dict[str, Any]


@router.get("/collections", response=list[CollectionOut])
@paged
def list_collections(request: Request) -> QuerySet[Collection]:
    return access.visible_to(request.user)


@router.post("/collections", response=CollectionOut)
def create_collection(request: Request, given: CollectionIn) -> Collection:
    access.require_researcher(request.user)
    return services.create_collection(given.name, request.user, given.description)


@router.get("/collections/{int:collection_id}", response=CollectionOut)
def get_collection(request: Request, collection_id: int) -> Collection:
    return access.readable_collection(request.user, collection_id)


@router.get("/collections/{int:collection_id}/images", response=list[ImageOut])
@paged
def list_images(request: Request, collection_id: int) -> QuerySet[Image]:
    return (
        access.readable_collection(request.user, collection_id).images.select_related("blob").order_by("name")
    )


@router.post("/collections/{int:collection_id}/images", response=JobOut)
def add_images(request: Request, collection_id: int, files: File[list[UploadedFile]]) -> Job:
    """Images or zip files. Only a zip file keeps folders in the names."""
    collection = access.owned_collection(request.user, collection_id)
    upload = uploads.upload_name(request.user, uuid.uuid4().hex)
    uploads.receive(upload, ((file.name or "", file) for file in files))
    return ingest.ingest_upload(collection, upload, request.user)


@router.get("/images/{int:image_id}/{size}.jpg")
def get_picture(request: Request, image_id: int, size: Size) -> HttpResponse:
    """Upright, in sRGB and without metadata. An image that has no picture gives a stand-in, as SVG."""
    return views.image_file(request, image_id, size)


@router.post("/collections/{int:collection_id}/indexes", response=Indexing)
def build_indexes(request: Request, collection_id: int, given: IndexIn) -> dict[str, Job | None]:
    collection = access.readable_collection(request.user, collection_id)
    return {"job": update_indexes(collection, given.methods, request.user)}


@router.post("/collections/{int:collection_id}/search", response=Found)
def search(
    request: Request,
    collection_id: int,
    given: Form[SearchIn],
    files: File[list[UploadedFile]] = [],  # noqa: B006 (ninja reads the default and never changes it)
) -> dict[str, Any]:
    """By uploaded pictures, images of the collection or a text; several count as one query."""
    collection = access.readable_collection(request.user, collection_id)
    examples: list[Example] = [
        *map(pictures.picture_of, services.images_named(collection, given.images).values()),
        *(Unstored.of(file) for file in files),
    ]
    ask = QueryInput(examples, given.text, region_of(given.region))
    wanted = SearchRequest.from_options(collection, given.dict(), has_query=bool(ask))
    found = wanted.answer([ask])[0] if ask else wanted.listing()
    results = [fields | {"id": hit.image.pk} for fields, hit in zip(plain(found), found.hits, strict=True)]
    counts = {"searched": found.searched, "unindexed": found.unindexed}
    return {"results": results, **counts, "provenance": found.provenance}
