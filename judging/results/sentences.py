"""The results in plain words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from judging.evaluation.comparison import Comparison
from judging.evaluation.measures.base import CUTOFF
from judging.results.listings import number
from judging.results.scope import Scope
from judging.results.scores import Board
from judging.runs.models import Run
from retrieval.wording import counted, plural, some


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p)


def _p(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def headline(scope: Scope, comparison: Comparison) -> str:
    """Which run is best, and whether its lead is significant."""
    runs, lead = scope.board.runs, comparison.lead
    values = [number(scope.shown(value)) for value in comparison.values]
    opening = f"For {scope.topic}, " if scope.topic else ""
    best = f"{scope.label} {values[lead.best]}"
    if not scope.measure.family.higher_is_better:
        best += " (lower is better)"
    if lead.runner_up is None:
        return f"{opening}{runs[lead.best]} has {best}. There is no other run to compare it with."
    if lead.tied:
        level = [run for run, place in zip(runs, comparison.places, strict=True) if place == 1]
        return f"{opening}{some(level)} are level, with {best}."
    verb = "leads so far" if scope.board.provisional else "is best"
    ahead = f"ahead of {runs[lead.runner_up]} at {values[lead.runner_up]}"
    return f"{opening}{runs[lead.best]} {verb}, with {best}, {ahead}. {_certainty(scope, comparison, runs)}"


def _certainty(scope: Scope, comparison: Comparison, runs: Sequence[object]) -> str:
    lead, units = comparison.lead, counted(comparison.units, comparison.unit)
    if lead.too_few:
        verb = "is" if comparison.units == 1 else "are"
        return f"But {units} {verb} too few to tell whether that lead is significant: it takes {lead.needed}."
    start = "On the labels so far, its" if scope.board.provisional else "Its"
    if rivals := [place for place in comparison.order if place in lead.rivals]:
        names, p = some([runs[place] for place in rivals]), _p(lead.p[rivals].min())
        p = p.replace("=", "≥") if len(rivals) > 1 else p
        return f"{start} lead over {names} is not significant ({p}, {units})."
    over = " over every other run" if len(runs) > 2 else ""
    return f"{start} lead{over} is significant ({_p(np.nanmax(lead.p))}, {units})."


def duel(scope: Scope, comparison: Comparison, first: int, second: int, gains: np.ndarray) -> str:
    """Two runs. `gains` has one value for each query, positive where the first is better."""
    pair, runs = comparison.among([first, second]), [scope.board.runs[first], scope.board.runs[second]]
    ahead, behind = pair.order
    gains = -gains if ahead else gains
    values = " against ".join(number(scope.shown(pair.values[at])) for at in pair.order)
    opening = f"For {scope.topic}, " if scope.topic else ""
    verb = "is level with" if pair.lead.tied else "leads"
    tally = f"on {np.sum(gains > 0):,} of {counted(len(gains), 'query')} and worse on {np.sum(gains < 0):,}"
    sentence = f"{opening}{runs[ahead]} {verb} {runs[behind]}, with {scope.label} {values}."
    return f"{sentence} It is better {tally}. {'' if pair.lead.tied else _certainty(scope, pair, runs)}"


def lead_in_short(comparison: Comparison) -> str:
    lead = comparison.lead
    if lead.runner_up is None:
        return "only run"
    if lead.tied or lead.too_few:
        return "level" if lead.tied else f"too few {plural(comparison.unit)}"
    return "not significant" if lead.rivals else "significant"


def unit_note(comparison: Comparison) -> str:
    units = counted(comparison.units, comparison.unit)
    if comparison.unit == "topic":
        return f"The unit is the topic ({units}), because the queries of a topic share their labels."
    return f"The unit is the query ({units}), so this speaks for their one topic alone."


def told(scope: Scope) -> dict[str, Any]:
    """The context of results/summary.html."""
    sentence = headline(scope, scope.comparison) if scope.comparison else ""
    return scope.context() | {"sentence": sentence, "notices": [*_left_out(scope), *measure_notices(scope)]}


def _left_out(scope: Scope) -> Iterator[str]:
    board = scope.board
    if scope.edition.statement:
        yield scope.edition.statement
        if short := _short_runs(board):
            yield (
                f"Too few results are left without the training images, so scored too low: {some(short, 8)}. "
                "Import longer rankings."
            )
    if scope.edition.left_out:
        yield f"Not comparable, so left out: {some(scope.edition.left_out, 8)}."
    labelled = [len(table.labelled) > 0 for table in board.tables]
    if any(labelled) and not all(labelled):
        waiting = [topic for topic, scored in zip(board.topics, labelled, strict=True) if not scored]
        yield f"Without labels yet, so left out of the scores: {some(waiting)}."


def _short_runs(board: Board) -> list[Run]:
    """Those whose ranking for some query ends before another run's."""
    short = np.zeros(len(board.runs), bool)
    for table in board.tables:
        reached = np.logical_or.accumulate(table.images[board.rows(table), :, ::-1] != 0, axis=2).sum(axis=2)
        short |= (reached < reached.max(axis=0, initial=0)).any(axis=1)
    return [run for run, is_short in zip(board.runs, short, strict=True) if is_short]


def measure_notices(scope: Scope) -> Iterator[str]:
    """Where the measure does not say what the reader may think."""
    board, measure, depth = scope.board, scope.measure, scope.edition.depth
    scored = [
        scores for scores, table in zip(scope.per_query, board.tables, strict=True) if len(table.labelled)
    ]
    if undefined := sum(int(np.isnan(scores).any(axis=0).sum()) for scores in scored):
        yield f"{scope.label} leaves out {counted(undefined, 'query')} without a relevant image."
    if short := board.cut_short(measure):
        yield (
            f"{scope.label} looks down to a rank K that lies past the end of {counted(short, 'ranking')}, "
            f"so it counts relevant images as missed that a depth above {depth} might find."
        )
    parameter = measure.family.parameter
    cutoff = measure.value if parameter and parameter.name == CUTOFF.name else measure.depth
    if cutoff and cutoff > depth:
        yield f"{scope.label} looks at {cutoff:,.0f} results, but the study cuts every run at {depth}."
