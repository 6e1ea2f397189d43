from datetime import datetime
from typing import Annotated, Any, Literal

import numpy as np
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from cbir_common.errors import InputError
from cbir_common.web import Request, cleaned
from cbir_site.api.schemas import Id, Line, defined, paged
from judging.evaluation import measures
from judging.evaluation.comparison import Comparison
from judging.exchange import views as exchange
from judging.exchange.exports import FILES
from judging.results import caveats
from judging.results.scope import Scope
from judging.results.significance import Question, questions
from judging.results.snapshot_views import NewSnapshot
from judging.scoring import snapshots
from judging.scoring.models import Snapshot
from judging.scoring.scorecards import MAP, NOBODY, leading_measure
from judging.studies import access
from judging.studies.models import Role

router = Router(tags=["results"])

MOST_AT_ONCE = 2000


class Asked(Schema):
    measure: Line | None = Field(None, description="By default the study's own.")
    snapshot: Id | None = None


class AskedPart(Asked):
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=0, le=MOST_AT_ONCE)] = MOST_AT_ONCE


class AskedTests(Asked):
    baseline: Id | None = Field(None, description="A run. By default the best.")


def _scope(request: Request, study_id: int, asked: Asked) -> Scope:
    study = access.study_for(request.user, study_id)
    snapshot = get_object_or_404(snapshots.snapshots_of(study), pk=asked.snapshot) if asked.snapshot else None
    study_state = snapshots.study_state_of(study, snapshot)
    return Scope(
        study_state, measures.measure(asked.measure) if asked.measure else leading_measure(study_state)
    )


def _best(scope: Scope, comparison: Comparison | None) -> int | None:
    winner = comparison.winner if comparison else None
    return None if winner is None else scope.run_set.runs[winner].pk


def _by_id(ids: np.ndarray, values: np.ndarray) -> dict[int, float | None]:
    return dict(zip(ids.tolist(), np.where(np.isnan(values), None, values).tolist(), strict=True))  # type: ignore[call-overload]


class RunScores(Schema):
    id: int
    name: str
    score: float | None = Field(
        description="As on the Results page: over the topics that have labels or estimates, or else null. "
        "It is an estimate while `limits` is `interval`, and a model's verdict while `unchecked`."
    )
    low: float | None = Field(description="With `high`, where `score` will end once the pool is judged.")
    high: float | None
    on_labels: float | None = Field(description="With unjudged images as not relevant, as in trec_eval.")
    topics: dict[int, float | None] = Field(description="Estimates when `score` is one.")
    queries: dict[int, float | None] = Field(description="Estimates when `score` is one.")
    judged: float | None = Field(description="The mean share of its rankings that has labels.")


class Stopping(Schema):
    verdict: Literal["settled", "level", "open"] = Field(
        description="`level`: the best two runs differ by less than 0.01."
    )
    sentence: str
    judgments: int | None = Field(description="About how many more a verdict needs, where that is known.")
    minutes: int | None


class Agreement(Schema):
    model: str
    compared: int = Field(description="Images with both a label and a guess. Of many topics, a sample.")
    same: int
    higher: int = Field(description="Those that the model grades above their label.")
    lower: int
    kappa: float | None


UNCHECKED = "True while the scores rest on a model's guesses that people's labels cannot correct yet."


class Scores(Schema):
    measure: str
    threshold: int = Field(description="The lowest grade that measures of yes or no count as relevant.")
    pool: int
    judged: int
    provisional: bool = Field(description="True while some of the pool is unjudged.")
    limits: Literal["interval", "bounds"] | None = Field(
        description="Whether `low` and `high` are a 95% interval or certain bounds."
    )
    unchecked: bool = Field(description=UNCHECKED)
    models: list[str] = Field(description="Those whose guesses the estimates use.")
    agreement: list[Agreement]
    stopping: Stopping | None = Field(description="Whether judging could stop. Null without estimates.")
    best: int | None = Field(
        description="The run that the Results page names. Null for a tie, and where the unjudged images "
        "could change the order and there is no estimate."
    )
    best_by_topic: dict[int, int | None]
    topic_count: int = Field(description="Of all topics. `offset` and `limit` choose those that are listed.")
    caveats: list[str] = Field(description="All that the Results page says about these scores.")
    statement: str = Field(description="What sets these scores apart, as in a residual study; else empty.")
    runs: list[RunScores]
    left_out: list[str] = Field(description="Runs that cannot be compared, each with the reason.")


@router.get("/studies/{int:study_id}/scores", response=Scores)
def get_scores(request: Request, study_id: int, asked: Query[AskedPart]) -> dict[str, Any]:
    """Each run's score is over all topics. Up to 2,000 topics are listed too; `limit=0` lists none."""
    scope = _scope(request, study_id, asked)
    scorecard, run_set, limits = scope.scorecard, scope.run_set, scope.scorecard.limits
    start, end = (min(at, len(run_set.tables)) for at in (asked.offset, asked.offset + asked.limit))
    topics, queries = slice(start, end), slice(*run_set.counts.edges[[start, end]])
    unknown = np.full(len(run_set.runs), np.nan)
    columns = {
        "score": scorecard.values,
        "low": limits.low if limits else unknown,
        "high": limits.high if limits else unknown,
        "on_labels": scorecard.on_labels,
        "judged": scorecard.judged if scorecard.comparison else unknown,
    }
    runs = [
        {
            "id": run.pk,
            "name": run.name,
            **{name: defined(column[at]) for name, column in columns.items()},
            "topics": _by_id(run_set.topic_ids[topics], scorecard.per_topic[at, topics]),
            "queries": _by_id(run_set.query_ids[queries], scorecard.scores[at, queries]),
        }
        for at, run in enumerate(run_set.runs)
    ]
    winners = zip(run_set.topic_ids[topics].tolist(), scorecard.topic_winners[topics].tolist(), strict=True)
    return {
        "measure": scope.measure.name if asked.measure or scope.measure != MAP else "map",
        "threshold": scope.study_state.threshold,
        "pool": run_set.pool_size,
        "judged": run_set.pool_judged,
        "provisional": run_set.provisional,
        "limits": limits and limits.kind,
        "unchecked": scope.is_unchecked,
        "models": scope.study_state.models,
        "agreement": scope.study_state.checks,
        "stopping": scope.advice,
        "best": _best(scope, scope.comparison),
        "best_by_topic": {pk: None if at == NOBODY else run_set.runs[at].pk for pk, at in winners},
        "topic_count": len(run_set.tables),
        "caveats": caveats.of(scope),
        "statement": scope.study_state.statement,
        "left_out": scope.study_state.left_out,
        "runs": runs,
    }


class TagScores(Schema):
    tag: str
    queries: int = Field(description="Those that have a score.")
    best: int | None
    scores: dict[int, float | None] = Field(description="By run.")
    low: dict[int, float | None] | None = Field(description="With `high`, the 95% intervals of estimates.")
    high: dict[int, float | None] | None


class TagsOut(Schema):
    measure: str
    unchecked: bool = Field(description=UNCHECKED)
    caveats: list[str]
    tag_count: int
    tags: list[TagScores] = Field(description="The most used first.")


@router.get("/studies/{int:study_id}/scores/tags", response=TagsOut)
def get_scores_by_tag(request: Request, study_id: int, asked: Query[AskedPart]) -> dict[str, Any]:
    scope = _scope(request, study_id, asked)
    run_ids, every = np.array([run.pk for run in scope.run_set.runs]), scope.study_state.tags
    tags = []
    for tag in list(every)[asked.offset :][: asked.limit]:
        one, limits = scope.scorecard.among(every[tag]), scope.scorecard.limits_among(every[tag])
        scores = _by_id(run_ids, one.values if one else run_ids * np.nan)
        tags.append(
            {
                "tag": tag,
                "queries": one.sizes.sum() if one else 0,
                "best": _best(scope, one),
                "scores": scores,
                "low": limits and _by_id(run_ids, limits.low),
                "high": limits and _by_id(run_ids, limits.high),
            }
        )
    return {
        "measure": scope.measure.name,
        "caveats": caveats.of(scope),
        "unchecked": scope.is_unchecked,
        "tag_count": len(every),
        "tags": tags,
    }


class RunTests(Schema):
    id: int
    name: str
    score: float | None
    difference: float | None = Field(description="Its score minus the baseline's.")
    better_on: int
    worse_on: int
    randomisation: float | None = Field(
        description="Two-sided p, as are the rest. Null for the baseline, and while the order is open."
    )
    randomisation_holm: float | None
    t_test: float | None
    t_test_holm: float | None
    tukey: float | None


class Tests(Schema):
    question: str
    unit: Literal["topic", "query"]
    units: int
    runs: list[RunTests]


class SignificanceOut(Schema):
    measure: str
    baseline: int
    caveats: list[str]
    tests: list[Tests] = Field(
        description="One for each question. Empty while every order is open or unchecked."
    )


@router.get("/studies/{int:study_id}/significance", response=SignificanceOut)
def get_significance(request: Request, study_id: int, asked: Query[AskedTests]) -> dict[str, Any]:
    """Each run against a baseline, as on the Significance page."""
    scope = _scope(request, study_id, asked)
    if not (comparison := scope.comparison) or len(scope.run_set.runs) < 2:
        raise InputError("A comparison needs two finished runs and some labels.")
    if (baseline := scope.place_of(asked.baseline) if asked.baseline else comparison.order[0]) is None:
        raise InputError(f"Run {asked.baseline} is not among the runs that the study compares.")
    return {
        "measure": scope.measure.name,
        "baseline": scope.run_set.runs[baseline].pk,
        "caveats": caveats.of(scope),
        "tests": [_tests(question) for question in questions(scope, comparison, baseline)],
    }


def _tests(question: Question) -> dict[str, Any]:
    comparison, columns = question.comparison, {"score": question.comparison.values} | question.columns()
    runs = [
        {"id": run.pk, "name": run.name} | {name: defined(column[at]) for name, column in columns.items()}
        for at, run in enumerate(question.scope.run_set.runs)
    ]
    return {"question": str(question), "unit": comparison.unit, "units": comparison.units, "runs": runs}


class SnapshotIn(Schema):
    name: str
    note: str = ""


class SnapshotOut(Schema):
    id: int
    name: str
    note: str
    created: datetime
    run_count: int
    label_count: int
    judged_share: float


@router.get("/studies/{int:study_id}/snapshots", response=list[SnapshotOut])
@paged
def list_snapshots(request: Request, study_id: int) -> QuerySet[Snapshot]:
    return snapshots.snapshots_of(access.study_for(request.user, study_id))


@router.post("/studies/{int:study_id}/snapshots", response={201: SnapshotOut})
def create_snapshot(request: Request, study_id: int, body: SnapshotIn) -> Status[Snapshot]:
    """Freezes the labels and runs. Pass its id as `snapshot` for its scores, tests and exports."""
    study = access.study_for(request.user, study_id)
    return Status(201, snapshots.freeze(study, user=request.user, **cleaned(NewSnapshot(body.dict()))))


@router.delete("/studies/{int:study_id}/snapshots/{int:snapshot_id}", response={204: None})
def delete_snapshot(request: Request, study_id: int, snapshot_id: int) -> Status[None]:
    study = access.study_for(request.user, study_id, Role.OWNER)
    get_object_or_404(snapshots.snapshots_of(study), pk=snapshot_id).delete()
    return Status(204, None)


@router.get("/studies/{int:study_id}/exports/{name}", description=f"`name` is one of: {', '.join(FILES)}.")
def get_export(request: Request, study_id: int, name: str, snapshot: Id | None = None) -> HttpResponseBase:
    return exchange.export(request, study_id, name)
