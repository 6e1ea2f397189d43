"""Search engines behind HTTP, and their runs."""

from typing import Any, Literal

from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from cbir_common.errors import InputError
from cbir_common.web import Request
from cbir_site.api.schemas import NO_NUL, STUDY, Line, Name, paged
from cbir_site.api.studies import RunOut
from judging.runs import services as runs
from judging.runs.engines import running, services
from judging.runs.engines.presets import settings_of
from judging.runs.models import Engine, Run
from judging.studies import access

router = Router(tags=["engines"])

ENGINE = f"{STUDY}/engines/{{int:engine_id}}"


class EngineIn(Schema):
    """What is left out stays as it is, or comes from the preset."""

    name: Name = Field("", max_length=80)
    preset: Literal["opensearch", "solr", "meilisearch"] | None = None
    url: str = Field("", max_length=2000, pattern=NO_NUL)
    body: str = Field("", max_length=services.MAX_BODY_LENGTH, pattern=NO_NUL)
    results_path: Line = ""
    id_path: Line = ""
    picture_path: Line = ""
    title_path: Line = ""
    headers: dict[str, str] | None = Field(None, description="Secret, and never returned. {} removes them.")
    concurrency: int = Field(4, ge=1, le=services.MAX_CONCURRENCY)
    timeout: float = Field(10, ge=0.1, le=services.MAX_TIMEOUT)

    def changes(self) -> dict[str, Any]:
        given = self.model_dump(include=set(services.FIELDS), exclude_unset=True)
        return (settings_of(self.preset) if self.preset else {}) | given


class TryIn(EngineIn):
    query: Line = Field("", description="Empty for the study's first query.")


class EngineOut(Schema):
    id: int
    name: str
    url: str
    body: str
    results_path: str
    id_path: str
    picture_path: str
    title_path: str
    header_names: list[str]
    concurrency: int
    timeout: float


class TriedResult(Schema):
    id: str
    title: str
    picture: str
    image_id: int | None = Field(description="Null if the study has no such image.")


class TriedOut(Schema):
    milliseconds: float
    results: list[TriedResult]


class EngineRunIn(Schema):
    name: Line = Field("", description="Empty for the engine's name and the date.")


class RunChange(Schema):
    name: Name | None = None
    withdrawn: bool | None = None


def _engine(request: Request, study_id: int, engine_id: int) -> Engine:
    return get_object_or_404(access.study_for(request.user, study_id).engines, pk=engine_id)


@router.get(f"{STUDY}/engines", response=list[EngineOut])
@paged
def list_engines(request: Request, study_id: int) -> QuerySet[Engine]:
    return access.study_for(request.user, study_id).engines.all()


@router.post(f"{STUDY}/engines", response=EngineOut)
def create_engine(request: Request, study_id: int, given: EngineIn) -> Engine:
    new = Engine(study=access.study_for(request.user, study_id))
    return services.save_engine(new, given.changes(), given.headers, request.user)


@router.post(f"{STUDY}/engines/try", response=TriedOut)
def try_engine(request: Request, study_id: int, given: TryIn) -> dict[str, Any]:
    """Asks one query, and saves nothing."""
    study = access.study_for(request.user, study_id)
    query = services.query_to_try(study, given.query)
    tried = services.try_engine(Engine(study=study), given.changes(), given.headers, request.user, query)
    if tried.reply.failure:
        raise InputError(tried.reply.failure)
    results = [result | {"image_id": result["image"] and result["image"].pk} for result in tried.results]
    return {"milliseconds": tried.reply.milliseconds, "results": results}


@router.get(ENGINE, response=EngineOut)
def get_engine(request: Request, study_id: int, engine_id: int) -> Engine:
    return _engine(request, study_id, engine_id)


@router.patch(ENGINE, response=EngineOut)
def change_engine(request: Request, study_id: int, engine_id: int, given: EngineIn) -> Engine:
    """An address on another host removes the secret headers, unless they are sent again."""
    engine = _engine(request, study_id, engine_id)
    return services.save_engine(engine, given.changes(), given.headers, request.user)


@router.delete(ENGINE, response={204: None})
def delete_engine(request: Request, study_id: int, engine_id: int) -> None:
    """Its runs stay."""
    services.delete_engine(_engine(request, study_id, engine_id))


@router.post(f"{ENGINE}/runs", response=RunOut)
def run_engine(request: Request, study_id: int, engine_id: int, given: EngineRunIn) -> Run:
    """Asks every query. Follow the run's job."""
    return running.queue_run(_engine(request, study_id, engine_id), request.user, given.name)


@router.post(f"{STUDY}/runs/{{int:run_id}}/resume", response=RunOut)
def resume_run(request: Request, study_id: int, run_id: int) -> Run:
    """Asks the engine those queries that a stopped run has no answer to."""
    run = get_object_or_404(access.study_for(request.user, study_id).runs, pk=run_id)
    running.resume_run(run, request.user)
    return run


@router.patch(f"{STUDY}/runs/{{int:run_id}}", response=RunOut)
def change_run(request: Request, study_id: int, run_id: int, given: RunChange) -> Run:
    """Renames, withdraws or restores a run from any source."""
    run = get_object_or_404(runs.listed_runs(access.study_for(request.user, study_id)), pk=run_id)
    with transaction.atomic():
        if given.name is not None:
            runs.rename_run(run, given.name)
        if given.withdrawn not in (None, run.withdrawn):
            runs.withdraw_run(run, request.user, not run.withdrawn)
    run.refresh_from_db()
    return run
