"""A study as one archive, and a study from one."""

from django.http.response import HttpResponseBase
from ninja import Field, File, Form, Router, Schema, UploadedFile

from cbir_common.jobs.models import Job
from cbir_common.web import Request
from cbir_site.api.schemas import STUDY, Id, JobOut, Name, Text
from judging.exchange.data_sets import exporting, importing, views
from judging.exchange.data_sets.entries import ACCOUNT_LENGTH
from judging.studies import access
from retrieval.collections.access import owned_collection, require_researcher

router = Router(tags=["data sets"])


class PublicationIn(Schema):
    licence: Text = Field(max_length=ACCOUNT_LENGTH, examples=["CC BY 4.0"])
    account: Text = Field("", max_length=ACCOUNT_LENGTH, description="How it was judged, in your words.")
    pictures: bool = Field(False, description="The queries' pictures are always included.")


class DataSetIn(Schema):
    name: Name | None = Field(None, description="By default the data set's own.")
    collection_id: Id | None = Field(None, description="One that has the images. By default a new one.")


@router.post(f"{STUDY}/data-set", response=JobOut)
def make_data_set(request: Request, study_id: int, given: PublicationIn) -> Job:
    study = access.study_for(request.user, study_id)
    return exporting.queue_archive(study, exporting.Publication(**given.model_dump()), request.user)


@router.get(f"{STUDY}/data-set")
def get_data_set(request: Request, study_id: int) -> HttpResponseBase:
    """The archive that was made last."""
    return views.download(request, study_id)


@router.post("/data-sets", response=JobOut)
def import_data_set(request: Request, given: Form[DataSetIn], file: File[UploadedFile]) -> Job:
    """The job's result has the new study's `study_id`."""
    require_researcher(request.user)
    collection = owned_collection(request.user, given.collection_id) if given.collection_id else None
    return importing.queue_import(file, request.user, collection, given.name or "")
