"""Vectors that were computed elsewhere, for a collection's images and a study's queries."""

from typing import Any

from ninja import Field, File, Form, Router, Schema, UploadedFile

from cbir_common.web import Request
from cbir_site.api.schemas import STUDY
from cbir_site.api.studies import RunOut
from judging.setup import vector_imports
from judging.studies.access import study_for
from retrieval.collections.access import owned_collection
from retrieval.indexes import importing

router = Router()


class VectorsOut(Schema):
    method: str = Field(alias="index.descriptor")
    version: int = Field(alias="index.version")
    images: int = Field(alias="index.image_count")
    unused: int = Field(description="Rows that name no image of the collection.")
    summary: str


class QueryVectorsOut(Schema):
    method: str = Field(alias="run.method")
    queries: int
    unused: int = Field(description="Rows that name no query of the study.")
    summary: str
    run: RunOut


@router.post("/collections/{int:collection_id}/vectors", response=VectorsOut)
def import_vectors(
    request: Request,
    collection_id: int,
    name: Form[str],
    vectors: File[UploadedFile],
    names: File[UploadedFile],
) -> Any:
    """A .npy file with a row for every image, and each row's image name, one a line."""
    collection = owned_collection(request.user, collection_id)
    with importing.on_disk(vectors, names) as files:
        return importing.import_vectors(collection, name, *files)


@router.post(f"{STUDY}/query-vectors", response=QueryVectorsOut)
def import_query_vectors(
    request: Request, study_id: int, name: Form[str], vectors: File[UploadedFile], ids: File[UploadedFile]
) -> Any:
    """A .npy file with a row for every query, and each row's query id, one a line. It queues their run.

    `name` is that of the images' vectors, which are imported first.
    """
    study = study_for(request.user, study_id)
    with importing.on_disk(vectors, ids) as files:
        return vector_imports.import_query_vectors(study, name, *files, user=request.user)


@router.delete(f"{STUDY}/query-vectors/{{name}}", response={204: None})
def remove_query_vectors(request: Request, study_id: int, name: str) -> None:
    vector_imports.remove_query_vectors(study_for(request.user, study_id), name)
