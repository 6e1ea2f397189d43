import uuid

from ninja import Field, File, Form, Router, Schema, UploadedFile

from cbir_common.jobs.models import Job
from cbir_common.web import Request
from cbir_site.api.schemas import JobOut, Line
from retrieval.collections import access, catalogue, fetching, uploads
from retrieval.ingest.catalogue import importing
from retrieval.ingest.catalogue.preview import ROWS, SOURCES, Preview, preview
from retrieval.ingest.catalogue.reading import COLUMNS, CatalogueRequest, Sheet

router = Router(tags=["collections"])


class CatalogueIn(Schema):
    file: Line = Field("", description="Which of several CSV files is the catalogue.")
    id: Line | None = Field(None, description="The heading of the ids, if it is not recognised.")
    picture: Line | None = None
    title: Line | None = None
    shown: list[Line] = Field([], description="The fields that assessors see. None given: as before.")


class PreviewOut(Schema):
    file: str
    columns: dict[str, str]
    fields: list[str]
    rows: int = Field(description=f"How many were looked at: at most {ROWS:,}.")
    whole: bool = Field(description="Whether those are all.")
    known: int = Field(description="How many of them the collection has already.")
    pictures: dict[str, int] = Field(description=f"Rows by where their picture is: {', '.join(SOURCES)}.")
    warnings: list[str]


class ShownFields(Schema):
    shown_fields: list[Line]


class FetchIn(Schema):
    everything: bool = Field(False, description="Also the pictures that no study has pooled.")


def _received(request: Request, given: CatalogueIn, files: list[UploadedFile]) -> CatalogueRequest:
    upload = uploads.upload_name(request.user, uuid.uuid4().hex)
    uploads.receive(upload, ((file.name or "", file) for file in files))
    columns = {role: heading for role in COLUMNS if (heading := getattr(given, role)) is not None}
    return CatalogueRequest(upload, file=given.file, columns=columns, shown=given.shown or None)


@router.post("/collections/{int:collection_id}/catalogue", response=JobOut)
def import_catalogue(
    request: Request, collection_id: int, given: Form[CatalogueIn], files: File[list[UploadedFile]]
) -> Job:
    """A CSV file of id, picture path or URL, title and other fields, with any pictures or zip files."""
    collection = access.owned_collection(request.user, collection_id)
    asked = _received(request, given, files)
    try:
        return importing.import_catalogue(collection, asked, request.user)
    except BaseException:
        uploads.discard(asked.upload)
        raise


@router.post("/collections/{int:collection_id}/catalogue/preview", response=PreviewOut)
def preview_catalogue(
    request: Request, collection_id: int, given: Form[CatalogueIn], files: File[list[UploadedFile]]
) -> Preview:
    """How the same request would be understood. Nothing is kept."""
    collection = access.owned_collection(request.user, collection_id)
    asked = _received(request, given, files)
    try:
        return preview(collection, Sheet(asked))
    finally:
        uploads.discard(asked.upload)


@router.put("/collections/{int:collection_id}/shown-fields", response=ShownFields)
def show_fields(request: Request, collection_id: int, given: ShownFields) -> object:
    """Chooses what assessors see beside each picture: `title`, or any of the collection's `field_names`."""
    catalogue.show_fields(
        collection := access.owned_collection(request.user, collection_id), given.shown_fields
    )
    return collection


@router.post("/collections/{int:collection_id}/fetch", response=JobOut)
def fetch_pictures(request: Request, collection_id: int, given: FetchIn) -> Job:
    """Tries again for the pictures that could not be fetched."""
    collection = access.owned_collection(request.user, collection_id)
    fetching.retry(collection.images.all(), request.user)
    return fetching.queue_fetch(collection, request.user, given.everything)
