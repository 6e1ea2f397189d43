"""The results in plain words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.utils.html import escape
from django.utils.safestring import mark_safe

from cbir_common.glossary import term
from cbir_common.wording import counted, plural, some
from judging.evaluation.comparison import Comparison
from judging.results import caveats
from judging.results.listings import number
from judging.results.scope import Scope
from judging.scoring.tallies import Tally


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p)


def p_is(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def span(scope: Scope, low: float, high: float) -> str:
    return f"{number(scope.shown(low))} to {number(scope.shown(high))}"


def tallied(tally: Tally) -> str:
    result = f"top-{tally.top} result" if tally.top else "result"
    if not tally.judged:
        return f"{counted(tally.results, result)}, not judged yet" if tally.results else "No results"
    results = counted(tally.judged, f"judged {result}" if tally.unjudged else result)
    rest = f"; {tally.unjudged:,} more {'is' if tally.unjudged == 1 else 'are'} unjudged"
    verb = "was" if 1 in (tally.relevant, tally.judged) else "were"
    return f"{tally.relevant:,} of {results} {verb} relevant{rest if tally.unjudged else ''}"


def answer(scope: Scope, detailed: bool = False) -> dict[str, str]:
    """For results/summary.html: which run is best, and how sure that is. `detailed` adds the figures."""
    if not scope.comparison:
        return {}
    sentence, sureness = _answer(scope, scope.comparison, detailed)
    return {"sentence": sentence, "sureness": sureness}


def _answer(scope: Scope, comparison: Comparison, detailed: bool) -> tuple[str, str]:
    runs, opening = scope.run_set.runs, f"For {scope.topic}, " if scope.topic else ""
    if not comparison.decided:
        return f"{opening}{'no' if opening else 'No'} run can be named best yet.", _why_open(scope)
    lead = comparison.lead
    best, score = f"{opening}{runs[lead.best]}", _score(scope, lead.best)
    if lead.runner_up is None:
        tally = scope.scorecard.tally(lead.best)
        said = f"{best} has {score}." if detailed or tally.unjudged else f"{best}: {tallied(tally)}."
        return said, "There is no other run to compare it with."
    with_score = f", with {score}" if detailed else ""
    if lead.tied:
        return f"{opening}{some([runs[at] for at in comparison.leaders])} tie for first{with_score}.", ""
    at = f" at {number(scope.shown(comparison.values[lead.runner_up]))}" if detailed else ""
    rest = f"{with_score}, ahead of {runs[lead.runner_up]}{at}."
    if scope.is_unchecked:
        return f"{best} is best if the model is right{rest}", ""
    settled = not scope.advice or _is_settled(scope)
    sureness = _certainty(scope, comparison, runs, settled, detailed)
    return f"{best} {_verb(scope, comparison)}{rest}", sureness


def _is_settled(scope: Scope) -> bool:
    return bool(scope.advice and scope.advice.verdict == "settled")


def _verb(scope: Scope, comparison: Comparison) -> str:
    """A lead that holds on other topics need not wait for those that are not judged yet."""
    if (scope.scorecard.kind == "exact" or _is_settled(scope)) and comparison.lead.is_clear:
        return "is best"
    if _is_settled(scope):
        return f"scores best on these {scope.words}"
    if scope.run_set.provisional:
        return "leads by very little" if scope.advice and scope.advice.decided else "leads so far"
    within = comparison.on_these_topics
    return "is best" if within and within.lead.is_clear else "scored best"


def _score(scope: Scope, at: int) -> str:
    value, limits = number(scope.shown(scope.scorecard.values[at])), scope.scorecard.limits
    if limits and limits.kind == "interval":
        ends = span(scope, limits.low[at], limits.high[at])
        return f"an estimated {scope.label} of {value} (95% interval {ends})"
    direction = "" if scope.measure.family.higher_is_better else " (lower is better)"
    return f"{scope.qualifier.lower()}{scope.label} {value}{direction}"


def _why_open(scope: Scope) -> str:
    lacking = "too few of the labels were drawn at random"
    if not scope.scorecard.is_estimable:
        lacking = f"{scope.label} cannot be worked out from a sample"
    elif not scope.scorecard.outlook:
        lacking = "it had not been worked out" if scope.snapshot else "it is still being worked out"
    said = f"The unjudged pictures could change the order, and there is no estimate: {lacking}."
    imports = scope.study_state.study.judges.filter(counts=True).exclude(origin="")
    if scope.study_state.is_live and imports.exists():
        said += " If your imported labels list all that is relevant, import them again and say so."
    return said


def unit_of(scope: Scope, comparison: Comparison) -> str:
    return scope.word if comparison.unit == "topic" else "query"


def _certainty(
    scope: Scope, comparison: Comparison, runs: Sequence[object], settled: bool, detailed: bool
) -> str:
    """A lead that holds on other topics holds on these, so only a weaker one needs both answers.

    A lead that is not `settled` has an interval beside it that reaches 0, so it is never called clear.
    """
    if scope.is_unchecked:
        return "That is the model's word alone."

    def tested(one: Comparison, where: str, unit: str) -> str:
        lead, units = one.lead, counted(one.units, unit)
        if lead.too_few:
            few = f"The {units} are too few" if one.units > 1 else f"One {unit} is too few"
            return f"{few} to tell whether its lead holds {where}: it takes {lead.needed}."
        rivals = [place for place in one.order if place in lead.rivals]
        p = lead.p[rivals].min() if rivals else np.nanmax(lead.p)
        least = p_is(p).replace("=", "≥") if len(rivals) > 1 and round(p, 3) < 1 else p_is(p)
        figures = f" ({least}, {units})" if detailed else ""
        if rivals:
            names = some([runs[place] for place in rivals])
            chance = "" if _is_settled(scope) and not detailed else " could be chance, and"
            return f"Its lead over {names}{chance} might not hold {where}{figures}."
        over = " over every other run" if len(runs) > 2 else ""
        if not settled:
            return f"Its lead{over} looks clear{figures}, but more judging could still change that."
        return f"Its lead{over} is clear, and should hold {where}{figures}."

    too_few = comparison.lead.too_few or (comparison.unit == "query" and not scope.one_query_each)
    if too_few and not scope.topic and caveats.waiting(scope):
        return f"Too few {scope.words} are judged so far to tell whether its lead holds."
    if comparison.unit == "query" and not scope.one_query_each:
        return tested(comparison, "for other queries on this topic", "query")
    beyond = tested(comparison, f"on other {scope.words} like these", scope.word)
    if not (within := comparison.on_these_topics) or comparison.lead.is_clear:
        return beyond
    if not detailed and not within.lead.is_clear and within.lead.too_few == comparison.lead.too_few:
        return beyond
    return f"{tested(within, 'for other queries on these topics', 'query')} {beyond}"


def counts_wins(scope: Scope) -> bool:
    """Estimates lean to the mean, so the leader would seem to win nearly every query."""
    return scope.scorecard.kind != "interval"


def pair(scope: Scope, comparison: Comparison, first: int, second: int, gains: np.ndarray) -> dict[str, str]:
    """`answer` for two runs. `gains` has one value for each query, positive where the first is better."""
    pair, runs = comparison.among([first, second]), [scope.run_set.runs[first], scope.run_set.runs[second]]
    opening = f"For {scope.topic}, " if scope.topic else ""
    if not pair.decided:
        neither = f"{opening}{'neither' if opening else 'Neither'} {runs[0]} nor {runs[1]}"
        return {"sentence": f"{neither} can be named better yet.", "sureness": _why_open(scope)}
    ahead, behind = pair.order
    gains = -gains if ahead else gains
    values = " against ".join(number(scope.shown(pair.values[at])) for at in pair.order)
    verb = "ties with" if pair.lead.tied else "leads"
    tally = f"on {np.sum(gains > 0):,} of {counted(len(gains), 'query')} and worse on {np.sum(gains < 0):,}"
    said, settled = [f"It is better {tally}."] if counts_wins(scope) else [], True
    if ends := scope.scorecard.difference(*((second, first) if ahead else (first, second))):
        settled = ends[0] > 0
        order = "it should stay ahead" if settled else "the order is still open"
        said.append(
            f"On these very {scope.words} {order}: "
            f"with the whole pool judged, the difference will be {ends[0]:+z.3f} to {ends[1]:+z.3f} "
            "(95% interval)."
        )
    if not pair.lead.tied:
        said.append(_certainty(scope, pair, runs, settled, detailed=True))
    score = f"{scope.qualifier.lower()}{scope.label} {values}"
    return {
        "sentence": f"{opening}{runs[ahead]} {verb} {runs[behind]}, with {score}.",
        "sureness": " ".join(said),
    }


def lead_in_short(scope: Scope, comparison: Comparison) -> str:
    """For a column "How sure"."""
    if not comparison.decided:
        return "too little judged"
    lead = comparison.lead
    if lead.runner_up is None:
        return "only run"
    if scope.is_unchecked:
        return "unchecked"
    if lead.tied or lead.too_few:
        return "a tie" if lead.tied else f"too few {plural(unit_of(scope, comparison))} to tell"
    return "could be chance" if lead.rivals else "clear"


def overlap(scope: Scope, comparison: Comparison) -> str:
    """What one run's interval means, so that it is not read as a verdict on two."""
    units = plural(unit_of(scope, comparison))
    said = f"“95% low” to “95% high” is where a run's own score could lie on other {units}."
    if len(comparison.values) > 1:
        said += f" Overlapping ranges do not mean a tie: hard {units} pull all runs down together."
    return said


def question(scope: Scope, comparison: Comparison) -> str:
    """What a comparison's tests answer."""
    if comparison.unit == "topic" or scope.one_query_each:
        return f"Would a difference hold on other {scope.words} like these?"
    topics = "this topic" if len(comparison.topic_sizes) == 1 else "these topics"
    return f"Does a difference hold on {topics}, with other queries like these?"


def unit_note(scope: Scope, comparison: Comparison) -> str:
    units, topics = counted(comparison.units, unit_of(scope, comparison)), len(comparison.topic_sizes)
    if comparison.unit == "topic" or scope.one_query_each:
        note = f"Tested over {units}, so this speaks for other {scope.words} like these."
    else:
        these = "their one topic" if topics == 1 else f"these {topics} topics"
        note = f"Tested over {units}, so this speaks for {these} alone."
    if np.isnan(comparison.doubt).any():
        return f"{note} There is no test of two runs whose order the unjudged pictures could change."
    return f"{note} The tests allow for the error of the estimates." if comparison.doubt.any() else note


def told(scope: Scope) -> dict[str, Any]:
    """The caveats of results/summary.html."""
    # Topics that are left out put no unjudged image into any score.
    provisional = "" if scope.scorecard.kind == "exact" else caveats.provisional(scope)
    return scope.context() | {
        "warning": caveats.warning(scope),
        "provisional": mark_safe(escape(provisional).replace("the pool", f"the {term('pool')}", 1)),
        "waiting": caveats.waiting(scope),
        "unfound": caveats.unfound(scope),
        "notices": list(filter(None, [*caveats.notices(scope), caveats.threshold(scope)])),
        "copies": caveats.copies(scope),
    }
