"""Runs compared by tag, and tested against a baseline."""

from typing import Any, Literal

import numpy as np
from ninja import Field, Query, Router, Schema

from cbir_common.errors import InputError
from cbir_common.web import Request
from cbir_site.api.figures import UNCHECKED, Asked, AskedPart, best_run, by_id, scope_for
from cbir_site.api.schemas import Id, defined
from judging.results import caveats
from judging.results.significance import Question, questions

router = Router(tags=["results"])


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
    scope = scope_for(request, study_id, asked)
    run_ids, every = np.array([run.pk for run in scope.run_set.runs]), scope.study_state.tags
    tags = []
    for tag in list(every)[asked.part(len(every))]:
        one, limits = scope.scorecard.among(every[tag]), scope.scorecard.limits_among(every[tag])
        scores = by_id(run_ids, one.values if one else run_ids * np.nan)
        tags.append(
            {
                "tag": tag,
                "queries": one.sizes.sum() if one else 0,
                "best": best_run(scope, one),
                "scores": scores,
                "low": limits and by_id(run_ids, limits.low),
                "high": limits and by_id(run_ids, limits.high),
            }
        )
    return {
        "measure": scope.measure.name,
        "caveats": caveats.of(scope),
        "unchecked": scope.is_unchecked,
        "tag_count": len(every),
        "tags": tags,
    }


class AskedTests(Asked):
    baseline: Id | None = Field(None, description="A run. By default the best.")


class RunTests(Schema):
    id: int
    name: str
    score: float | None
    difference: float | None = Field(description="Its score minus the baseline's.")
    better_on: int | None = Field(description="Like `worse_on`, null while the scores are estimates.")
    worse_on: int | None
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
    scope = scope_for(request, study_id, asked)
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
