"""What a reader must know about a study's figures. Pages, downloads, exports and the API all carry it."""

from collections.abc import Iterator

import numpy as np

from cbir_common.template_tags import percent
from cbir_common.wording import counted, some
from judging.evaluation.measures.base import CUTOFF
from judging.evaluation.measures.recall_names import recall_notice
from judging.results.scope import Scope
from judging.runs.models import Run
from judging.scoring import protocols
from judging.scoring.run_sets import RunSet
from judging.scoring.unfound import unfound_in


def of(scope: Scope) -> list[str]:
    """For what leaves the site. Leaving out a query's very own picture is routine, and no caveat."""
    unjudged, (_, near) = provisional(scope), scope.scorecard.copies
    said = [unjudged and f"{warning(scope)} {unjudged}", *notices(scope), copies(scope) if near else ""]
    return list(filter(None, [*said, waiting(scope), unfound(scope), threshold(scope)]))


def waiting(scope: Scope) -> str:
    run_set = scope.run_set
    scored = scope.scorecard.scored_topics | run_set.counts.started
    if scored.any() and len(places := np.flatnonzero((run_set.counts.pool > 0) & ~scored)):
        return f"Not judged yet, so left out of the scores: {some(run_set.titles(places))}."
    return ""


def unfound(scope: Scope) -> str:
    if not (found := unfound_in(scope.scorecard)):
        return ""
    total, them = counted(len(scope.run_set.query_ids), "query"), "it" if found.count == 1 else "them"
    said = (
        f"No run found anything for {found.count:,} of {total} ({some(found.titles)}). "
        f"The scores leave {them} out, and so look better than they are."
    )
    if (values := found.values) is None:
        return said
    scores = [f"{scope.run_set.runs[at]} {values[at]:.3f}" for at in np.argsort(-values, kind="stable")]
    return f"{said} With 0 for {them}, {scope.label} is: {some(scores)}."


def threshold(scope: Scope) -> str:
    return scope.grades_used if scope.study_state.is_graded and not scope.measure.family.graded else ""


def warning(scope: Scope) -> str:
    return "Unchecked." if scope.is_unchecked else "Provisional."


def _unchecked(scope: Scope) -> str:
    judged, models = scope.study_state.run_set.pool_judged, some(scope.study_state.models)
    if not judged:
        return f"Nobody has judged yet. These scores are model-labelled, by {models}, and may be far off."
    return (
        f"Apart from {counted(judged, 'label')}, these scores are model-labelled, by {models}, and may be "
        "far off. Too little has been drawn at random and judged to correct them."
    )


def provisional(scope: Scope) -> str:
    if not scope.run_set.provisional:
        return ""
    if scope.is_unchecked:
        return _unchecked(scope)
    share = f"{percent(scope.run_set.pool_share)} of the pool is judged."
    if scope.scorecard.kind == "exact":
        return share
    if scope.scorecard.kind == "interval" and (models := scope.study_state.models):
        rest = f"For the rest, estimates use the guesses of {some(models)}, corrected by people's labels."
    elif scope.scorecard.kind == "interval":
        rest = (
            "Estimates allow for the rest. In every other score an unjudged picture counts as not relevant."
        )
    elif scope.study_state.as_labelled:
        rest = "An unjudged picture counts as not relevant. Without estimates, the order may be wrong."
    elif scope.study_state.is_graded:
        rest = "An unjudged picture counts as having the lowest grade."
    else:
        rest = "An unjudged picture counts as not relevant."
    return f"{share} {rest}"


def copies(scope: Scope) -> str:
    exact, near = scope.scorecard.copies
    counts = {"": exact, "near ": near}
    kinds = [
        f"{count:,} {kind}{'copy' if count == 1 else 'copies'}" for kind, count in counts.items() if count
    ]
    if exact + near == 1:
        return f"{kinds[0]} of a query is left out of that query's results."
    return f"{some(kinds)} of queries are left out of those queries' results." if kinds else ""


def notices(scope: Scope) -> list[str]:
    return [*_left_out(scope), *_of_estimates(scope), *of_measure(scope)]


def _left_out(scope: Scope) -> Iterator[str]:
    run_set = scope.run_set
    if scope.study_state.statement:
        yield scope.study_state.statement
        if short := _short_runs(run_set):
            yield (
                f"Too few results are left without the training pictures, so scored too low: "
                f"{some(short, 8)}. Import longer rankings."
            )
    if scope.study_state.left_out:
        yield f"Not comparable, so left out: {some(scope.study_state.left_out, 8)}."
    counts = zip(run_set.runs, scope.scorecard.unanswered, strict=True)
    if empty := [f"{run} for {counted(count, 'query')}" for run, count in counts if count]:
        yield f"Without results, so scored as having found nothing: {some(empty, 8)}."


def _short_runs(run_set: RunSet) -> list[Run]:
    """Those whose ranking for some query ends before another run's."""
    lengths = run_set.lengths()
    short = (lengths < lengths.max(axis=0, initial=0)).any(axis=1)
    return [run for run, is_short in zip(run_set.runs, short, strict=True) if is_short]


def _of_estimates(scope: Scope) -> Iterator[str]:
    if not (outlook := scope.scorecard.outlook):
        return
    if scope.scorecard.kind == "interval" and not scope.topic and (bounded := outlook.bounded):
        yield (
            f"The intervals are wide because too little is judged in {some(bounded)}. "
            "Go on judging there, and finish any page that was left half marked."
        )
    if scope.is_unchecked and (unguessed := scope.study_state.unguessed):
        shares = some([f"{percent(share)} for {run}" for run, share in unguessed])
        yield f"Results without a guess count as not relevant, so some scores are too low: {shares}."
    if scope.is_unchecked and (favoured := scope.study_state.favoured):
        yield f"The model shares a network with {some(favoured)}, so its verdict may be too kind there."
    borrowing = int(np.sum(scope.scorecard.scored_topics & ~scope.run_set.counts.started))
    if scope.scorecard.kind == "interval" and borrowing:
        yield f"Without labels yet, so estimated from what the others show: {counted(borrowing, scope.word)}."
    if outlook.behind:
        yield f"These figures will shortly catch up with {counted(outlook.behind, 'label')} added or removed."


def of_measure(scope: Scope) -> Iterator[str]:
    """Where the measure does not say what the reader may think."""
    run_set, measure, depth = scope.run_set, scope.measure, scope.study_state.depth
    yield from protocols.notes(run_set, measure, scope.label)
    if undefined := int((np.isnan(scope.scorecard.scores).any(axis=0) & scope.scorecard.scored).sum()):
        yield f"{scope.label} leaves out {counted(undefined, 'query')} without a relevant picture."
    if short := run_set.cut_short(measure):
        yield (
            f"{scope.label} looks down to a rank K that lies past the end of {counted(short, 'ranking')}, "
            f"so it counts relevant pictures as missed that a depth above {depth} might find."
        )
    parameter = measure.family.parameter
    cutoff = measure.value if parameter and parameter.name == CUTOFF.name else measure.depth
    if cutoff and cutoff > depth:
        yield f"{scope.label} looks at {cutoff:,.0f} results, but the study cuts every run at {depth}."
    if notice := recall_notice(measure):
        yield notice
