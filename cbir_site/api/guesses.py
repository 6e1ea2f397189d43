"""Models' guesses at the grades, from their three sources."""

from datetime import datetime
from typing import Any, Literal

from django.http.response import HttpResponseBase
from ninja import Field, File, Form, Router, Schema, UploadedFile

from cbir_common.errors import InputError
from cbir_common.web import Request
from cbir_site.api.engines import NO_NUL
from cbir_site.api.imports import GradeChoices
from cbir_site.api.schemas import STUDY, JobOut, Line, Text, paged
from judging.exchange import guess_files
from judging.exchange.label_drafts import LabelImport
from judging.guesses import built_in, endpoints, services, vision
from judging.guesses.models import Guesser
from judging.guesses.views import endpoint_for, guesser_for
from judging.pages import guess_files as pages
from judging.runs.engines.services import MAX_CONCURRENCY
from judging.studies import access
from retrieval.collections.http import target_of

router = Router(tags=["guesses"])

GUESSES = f"{STUDY}/guesses"
GUESSER = f"{GUESSES}/{{int:guesser_id}}"


class GuesserOut(Schema):
    id: int
    name: str
    source: Literal["built_in", "endpoint", "file"]
    model: str
    prompt: str
    counts: bool
    url: str
    job: JobOut | None
    created: datetime


class GuesserListed(GuesserOut):
    pooled: int = Field(description="The pool's pairs of topic and image.")
    guessed: int = Field(description="Those of them that it has a guess for.")


class EndpointIn(Schema):
    """What is left out stays as it is."""

    name: Line = Field("", description="By default the model's.")
    url: str = Field("", max_length=2000, pattern=NO_NUL, description="Such as https://example.org/v1.")
    model: Line = ""
    prompt: Text = vision.PROMPT
    key: str | None = Field(None, max_length=4000, description='Secret, and never returned. "" removes it.')
    temperature: float | None = Field(0, ge=0, le=2, description="Null for a model that refuses one.")
    concurrency: int = Field(4, ge=1, le=MAX_CONCURRENCY)
    timeout: float = Field(60, ge=0.1, le=endpoints.MAX_TIMEOUT)

    def changes(self) -> dict[str, Any]:
        return self.model_dump(include=set(endpoints.FIELDS), exclude_unset=True)


class GuesserChange(EndpointIn):
    counts: bool | None = Field(None, description="False sets it aside. The rest is for a vision model.")


class AskIn(Schema):
    most_requests: int | None = Field(
        None, ge=1, le=endpoints.MAX_REQUESTS, description="The cap. Without one, nothing is sent."
    )


class AskOut(Schema):
    requests: int = Field(description="One for each pair that has no answer yet.")
    host: str
    sent: list[str] = Field(description="What leaves the site.")
    job: JobOut | None


class GuessFileIn(GradeChoices):
    model: Line = Field(
        "", max_length=180, description="By default the file's name. A known one is added to."
    )
    prompt: Text = ""


class GuessFileOut(Schema):
    job: JobOut | None = Field(description="Null for a preview.")
    matched: dict[str, Any]
    pooled: int
    guessed: int


@router.get(GUESSES, response=list[GuesserListed])
@paged
def list_guessers(request: Request, study_id: int) -> list[Guesser]:
    return services.listed(access.study_for(request.user, study_id))


@router.post(f"{GUESSES}/built-in", response=GuesserOut)
def guess_built_in(request: Request, study_id: int) -> Guesser:
    """With SigLIP and DINOv2. Follow its job."""
    return built_in.start(access.study_for(request.user, study_id), request.user)


@router.post(f"{GUESSES}/endpoints", response=GuesserOut)
def create_guesser(request: Request, study_id: int, given: EndpointIn) -> Guesser:
    """Connects a vision model behind OpenAI's chat completions API. Nothing is sent to it yet."""
    new = endpoints.new_endpoint(access.study_for(request.user, study_id))
    return endpoints.save_endpoint(new, given.changes(), given.key)


@router.post(f"{GUESSES}/files", response=GuessFileOut)
def import_guesses(
    request: Request, study_id: int, given: Form[GuessFileIn], file: File[UploadedFile]
) -> dict[str, Any]:
    """In any form that labels can have. Unknown ids are refused, unless `allow_unmatched` is set."""
    from judging.exchange.matching import first_mismatch

    study = access.study_for(request.user, study_id)
    draft, job = guess_files.draft_of(study, guess_files.stage(study, file.name or "guesses", file)), None
    try:
        chosen = LabelImport(study, draft, " ".join(given.model.split()), given.level, None, given.grade_map)
        if not given.preview:
            if not given.allow_unmatched and (mismatch := first_mismatch(chosen.preview)):
                raise InputError(f"{mismatch} Mend the file, or send allow_unmatched=true.")
            job = guess_files.accept(chosen, given.prompt, request.user)
        return {"job": job, "matched": chosen.preview, **guess_files.covered(chosen)}
    finally:
        if not job:
            draft.discard()


@router.get(f"{GUESSES}/pairs")
def get_pairs(request: Request, study_id: int, judged: bool = False) -> HttpResponseBase:
    """The unjudged pairs as CSV, with an empty column for the grade. With `judged`, the whole pool."""
    return pages.pairs_file(access.study_for(request.user, study_id), judged)


@router.patch(GUESSER, response=GuesserOut)
def change_guesser(request: Request, study_id: int, guesser_id: int, given: GuesserChange) -> Guesser:
    """An address on another host removes the key, unless it is sent again."""
    guesser = guesser_for(request, study_id, guesser_id)
    if given.changes() or given.key is not None:
        if guesser.source != Guesser.Source.ENDPOINT:
            raise InputError("Only a vision model has settings. Send `counts` alone.")
        guesser = endpoints.save_endpoint(guesser, given.changes(), given.key)
    if given.counts is not None:
        services.switch(guesser, given.counts)
    return guesser


@router.delete(GUESSER, response={204: None})
def delete_guesser(request: Request, study_id: int, guesser_id: int) -> None:
    services.delete(guesser_for(request, study_id, guesser_id))


@router.post(f"{GUESSER}/ask", response=AskOut)
def ask_guesser(request: Request, study_id: int, guesser_id: int, given: AskIn) -> dict[str, Any]:
    """Says what asking a vision model takes and, given a cap, starts."""
    guesser = endpoint_for(request, study_id, guesser_id)
    requests = len(endpoints.outstanding(guesser))
    job = endpoints.start(guesser, request.user, given.most_requests).job if given.most_requests else None
    return {"requests": requests, "host": target_of(guesser.url).address, "sent": vision.SENT, "job": job}


@router.get(f"{GUESSER}/export")
def export_guesses(request: Request, study_id: int, guesser_id: int) -> HttpResponseBase:
    """A zip file of its guesses, marked as model-labelled, with the model and the prompt."""
    return pages.export(request, study_id, guesser_id)
