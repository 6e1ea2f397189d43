"""What the Overview shows under its answer: the runs in their order, and the pictures behind the scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from judging.evaluation.comparison import Comparison
from judging.results import breakdowns, sentences
from judging.results.listings import number
from judging.results.scope import Scope
from judging.results.strips import Strip, strips
from judging.runs.models import Run
from judging.scoring.scorecards import NOBODY
from judging.scoring.tallies import FOUND, Tally
from judging.studies.models import Query

MOST_RANKED = 6
ROWS_A_PAGE = 12
PICTURES = 8
"""In a row, the query's among them."""


@dataclass(frozen=True)
class Standing:
    run: Run
    url: str
    tally: Tally
    value: str
    limits: str
    leads: bool
    bar: tuple[int, int]
    """In percent: how far it is filled, and how far unjudged images could take it."""


def standings(scope: Scope, comparison: Comparison) -> dict[str, Any]:
    """The context of results/standings.html."""
    scorecard, limits, family = scope.scorecard, scope.scorecard.limits, scope.measure.family
    bounded = limits if limits and limits.kind == "bounds" else None
    low, high = (bounded.low, bounded.high) if bounded else (comparison.values,) * 2
    best = scorecard.best_possible()
    full = family.bounds[1] if np.isfinite(family.bounds[1]) else max(high.max(), best or 0)
    bars = np.clip(100 * np.array([low, high]) / (full or 1), 0, 100).round().astype(int)
    shown = comparison.order if len(comparison.order) <= MOST_RANKED else comparison.order[: MOST_RANKED - 1]

    def standing(at: int) -> Standing:
        return Standing(
            run := scope.run_set.runs[at],
            scope.page_url("results", first=run.pk),
            scorecard.tally(at),
            number(scope.shown(comparison.values[at])),
            sentences.span(scope, limits.low[at], limits.high[at]) if limits else "",
            at in comparison.leaders and len(comparison.leaders) < len(comparison.order),
            (bars[0, at], bars[1, at]),
        )

    rows = [standing(at) for at in shown]
    context = {"standings": rows, "tallied": any(row.tally.judged for row in rows)}
    if best is None or not (cap := scope.cap()):
        return context
    perfect = replace(scorecard, measure=FOUND).best_possible() or 0
    return context | {
        "cap": {"value": cap, "relevant": round(perfect), "bar": round(100 * best / (full or 1))}
    }


@dataclass(frozen=True)
class Row:
    title: str
    url: str
    query: Query
    shows_query: bool
    queries: int
    strip: Strip
    tally: str
    score: str
    better: Run | None
    """The run that is best here, if it is not the one that is shown."""

    @property
    def fitting_strip(self) -> Strip:
        return replace(self.strip, shots=self.strip.shots[: PICTURES - self.shows_query])


def _says(title: str, query: Query) -> bool:
    """A typed query that is its own title needs no picture's place."""
    return not query.blob_id and title == query.text


def _score(scope: Scope, value: float, columns: np.ndarray, kind: str) -> str:
    """One that unjudged images hold down would mislead without its bounds, which Statistics has."""
    if np.isnan(value) or (kind in ("bounds", "provisional") and not scope.is_unchecked):
        return ""
    label = scope.query_label if len(columns) == 1 else scope.label
    cap = f", best possible {cap}" if (cap := scope.cap(columns)) else ""
    return f"{'' if kind == 'exact' else scope.qualifier}{label} {number(scope.shown(value))}{cap}"


def of_topics(scope: Scope, run: int, places: Sequence[int]) -> list[Row]:
    """Each topic with its first query. The figures are of all its queries."""
    run_set, scorecard, edges = scope.run_set, scope.scorecard, scope.run_set.counts.edges
    firsts = edges[list(places)].tolist()
    queries = scope.study_state.some_queries(run_set.query_ids[firsts].tolist())
    rows = []
    for at, query, strip in zip(
        places, queries, strips(scope, [(run, first) for first in firsts], PICTURES), strict=True
    ):
        columns, title = np.arange(edges[at], edges[at + 1]), run_set.tables[at].title
        kind, winner = scorecard.topic_kinds[at], scorecard.topic_winners[at]
        rows.append(
            Row(
                title,
                breakdowns.opening(scope, at),
                query,
                not _says(title, query),
                len(columns),
                strip,
                sentences.tallied(scorecard.tally(run, columns)),
                _score(scope, scorecard.per_topic[run, at], columns, kind),
                None if winner in (NOBODY, run) else run_set.runs[winner],
            )
        )
    return rows


def of_queries(scope: Scope, run: int, columns: Sequence[int]) -> list[Row]:
    """The queries of one topic."""
    queries = scope.study_state.some_queries(scope.run_set.query_ids[list(columns)].tolist())
    rows = []
    for at, query, strip in zip(
        columns, queries, strips(scope, [(run, at) for at in columns], PICTURES), strict=True
    ):
        title = query.text or query.name
        score = _score(scope, scope.scorecard.scores[run, at], np.array([at]), scope.scorecard.kind)
        rows.append(Row(title, strip.url, query, not _says(title, query), 1, strip, strip.tally, score, None))
    return rows
