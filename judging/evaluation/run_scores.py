"""A run's scores against qrels, with what its user should know. The command and Python both call this."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.conditions import Conditions
from judging.evaluation.measures.mpeg7 import cut_short
from judging.evaluation.measures.recall_names import recall_notice, success_for
from judging.evaluation.paper import PaperTable, Style
from judging.evaluation.rankings import UNJUDGED, Rankings
from judging.evaluation.run_order import Order
from judging.evaluation.trec import Qrels, Run
from judging.evaluation.trec_output import Scored, Selection


@dataclass(frozen=True)
class Terms:
    selection: Selection
    level: int | None = None
    depth: int | None = None
    judged_only: bool = False
    order: Order | None = None

    def __post_init__(self) -> None:
        if self.depth is not None and self.depth < 1:
            raise InputError(f"The depth (-M) must be 1 or more, not {self.depth}.")
        if self.level is not None and self.level < 0:
            raise InputError(f"The level (-l) must be 0 or more, not {self.level}.")


@dataclass(frozen=True)
class ScoredRun:
    tag: str
    scored: Scored
    notices: list[str]


def score_run(qrels: Qrels, run: Run, terms: Terms) -> ScoredRun:
    conditions = Conditions.of([qrels.lines.iterations.get(query, "") for query in qrels.queries])
    stated_level = conditions.threshold if conditions else 1
    rankings = qrels.rankings(run, stated_level if terms.level is None else terms.level)
    notices = list(run.notices(terms.order))
    if conditions:
        notices += [*_study_notices(rankings, None if terms.depth else conditions.depth), *conditions.notices]
        rankings = replace(
            rankings.cut(terms.depth or conditions.depth), own_left_out=conditions.own_left_out
        )
    elif terms.depth:
        rankings = rankings.cut(terms.depth)
    if terms.judged_only:
        rankings = rankings.condensed()
    scored = Scored.of(terms.selection, qrels.queries, rankings)
    return ScoredRun(run.tag, scored, [*notices, *_notices(qrels, run, scored)])


def paper_table(runs: Mapping[str, ScoredRun], style: Style) -> PaperTable:
    return PaperTable.of_scores(
        {name: run.scored.values for name, run in runs.items()}, style, first_heading="Run"
    )


def _study_notices(rankings: Rankings, depth: int | None) -> Iterator[str]:
    if depth and rankings.retrieved.max() > depth:
        yield f"cut at {depth} results, as in the study of these qrels. -M sets another depth."
    if unjudged := np.count_nonzero(rankings.label == UNJUDGED):
        yield (
            f"provisional: {unjudged:,} results are not judged yet, and count as not relevant. "
            "The Results page's MAP is in the export's estimates.csv."
        )


def _notices(qrels: Qrels, run: Run, scored: Scored) -> Iterator[str]:
    def some(queries: list[str]) -> str:
        return f"{len(queries)} ({', '.join(queries[:5])}{', ...' if len(queries) > 5 else ''})"

    def where(mask: np.ndarray) -> list[str]:
        return [qrels.queries[row] for row in np.flatnonzero(mask)]

    if missing := [query for query in qrels.queries if query not in run.lengths]:
        yield f"judged topics missing from the run, scored as if nothing was retrieved: {some(missing)}"
    if unjudged := sorted(run.lengths.keys() - qrels.queries):
        lack = "without a positive in this set-up" if qrels.setup else "absent from the qrels"
        yield f"topics {lack}, left out: {some(unjudged)}"
    if not len(scored.rankings.rank):
        yield f"no result is in the qrels. Are ids such as “{run.lines.id[0]}” spelled alike in both?"
    for one, values in scored.values.items():
        if undefined := where(np.isnan(values)):
            yield f"topics with no relevant item, left out of {one.name}: {some(undefined)}"
        if short := where(cut_short(one, scored.rankings)):
            yield f"topics whose results stop before rank K, so {one.name} may look worse: {some(short)}"
        if success := success_for(one):
            yield recall_notice(one, success.summarise(success.per_query(scored.rankings)))
