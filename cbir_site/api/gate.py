from typing import Literal

from ninja import Field, File, Form, Router, Schema, UploadedFile

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.web import Request
from cbir_site.api.schemas import STUDY, JobOut, Line
from judging.studies import access

router = Router(tags=["gate"])


class GateIn(Schema):
    baseline: Line = Field(description="A run's name. An engine's name stands for its newest run.")
    engine: Line = Field("", description="The engine to ask for the candidate.")
    run: Line = Field("", description="A run of the study as the candidate.")
    measure: Line = Field("", description="By default nDCG@10 in a graded study, and otherwise map.")
    max_drop: float = 0
    complete: bool = Field(False, description="Results without a label are not relevant.")
    order: Literal["", "score", "rank"] = Field("", description="Where a file's ranks contradict its scores.")
    keep: bool = Field(False, description="Add the candidate as a run, so that its results can be judged.")
    name: Line = Field("", description="For the run that is kept.")


@router.post(f"{STUDY}/gate", response=JobOut)
def gate(request: Request, study_id: int, given: Form[GateIn], file: File[UploadedFile | None] = None) -> Job:
    """The candidate is a run `file`, an `engine` or a `run`. The job's result is that of `relevue gate`."""
    from judging.exchange.gate import Terms, engine_named, queue_gate, run_named
    from judging.exchange.outside_runs import stage_runs

    study = access.study_for(request.user, study_id)
    if [bool(file), bool(given.engine), bool(given.run)].count(True) != 1:
        raise InputError("Give one candidate: a run file, an engine or a run of the study.")
    baseline = run_named(study, given.baseline)
    terms = Terms(**given.dict(exclude={"baseline", "engine", "run"}))
    if not file:
        candidate = engine_named(study, given.engine) if given.engine else run_named(study, given.run)
        return queue_gate(baseline, candidate, terms, request.user)
    draft = stage_runs(study, [(file.name or "run", file)])
    try:
        return queue_gate(baseline, draft, terms, request.user)
    except InputError:
        draft.discard()
        raise
