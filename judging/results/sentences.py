"""The results in plain words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbir_common.wording import counted, plural, some
from judging.evaluation.comparison import Comparison
from judging.results import caveats
from judging.results.listings import number
from judging.results.scope import Scope


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p)


def _p(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def headline(scope: Scope, comparison: Comparison) -> str:
    """Which run is best, and whether its lead is significant."""
    runs, opening = scope.run_set.runs, f"For {scope.topic}, " if scope.topic else ""
    if not comparison.decided:
        return f"{opening}{'no' if opening else 'No'} run can be named best yet. {_why_open(scope)}"
    lead = comparison.lead
    best = _score(scope, lead.best)
    if lead.runner_up is None:
        return f"{opening}{runs[lead.best]} has {best}. There is no other run to compare it with."
    if lead.tied:
        return f"{opening}{some([runs[at] for at in comparison.leaders])} are level, with {best}."
    verb = "leads so far" if scope.run_set.provisional else "is best"
    ahead = f"ahead of {runs[lead.runner_up]} at {number(scope.shown(comparison.values[lead.runner_up]))}"
    if scope.is_unchecked:
        return f"{opening}{runs[lead.best]} is best if the model is right, with {best}, {ahead}."
    return f"{opening}{runs[lead.best]} {verb}, with {best}, {ahead}. {_certainty(scope, comparison, runs)}"


def _score(scope: Scope, at: int) -> str:
    value, limits = number(scope.shown(scope.scorecard.values[at])), scope.scorecard.limits
    if limits and limits.kind == "interval":
        span = f"{limits.low[at]:.3f} to {limits.high[at]:.3f}"
        return f"an estimated {scope.label} of {value} (95% interval {span})"
    direction = "" if scope.measure.family.higher_is_better else " (lower is better)"
    return f"{scope.qualifier.lower()}{scope.label} {value}{direction}"


def _why_open(scope: Scope) -> str:
    lacking = "too few of the labels were drawn at random"
    if not scope.scorecard.is_estimable:
        lacking = f"{scope.label} has only bounds"
    elif not scope.scorecard.outlook:
        lacking = "it had not been worked out" if scope.snapshot else "it is still being worked out"
    return f"The unjudged images could change the order, and there is no estimate: {lacking}."


def unit_of(scope: Scope, comparison: Comparison) -> str:
    return scope.word if comparison.unit == "topic" else "query"


def _certainty(scope: Scope, comparison: Comparison, runs: Sequence[object]) -> str:
    """A lead that holds on other topics holds on these, so only a weaker one needs both answers."""
    if scope.is_unchecked:
        return "That is the model's word alone."
    lead, within = comparison.lead, comparison.on_these_topics
    if comparison.unit == "query" and not scope.one_query_each:
        return _tested(comparison, runs, "this topic", "query")
    beyond = _tested(comparison, runs, f"other {scope.words} like these", scope.word)
    if within and (lead.too_few or lead.rivals):
        return f"{_tested(within, runs, 'these topics', 'query')} {beyond}"
    return beyond


def _tested(comparison: Comparison, runs: Sequence[object], where: str, unit: str) -> str:
    lead, units = comparison.lead, counted(comparison.units, unit)
    if lead.too_few:
        verb = "is" if comparison.units == 1 else "are"
        return (
            f"The {units} {verb} too few to tell whether its lead holds on {where}: it takes {lead.needed}."
        )
    if rivals := [place for place in comparison.order if place in lead.rivals]:
        names, p = some([runs[place] for place in rivals]), _p(lead.p[rivals].min())
        p = p.replace("=", "≥") if len(rivals) > 1 else p
        return f"For {where}, its lead over {names} is not significant ({p}, {units})."
    over = " over every other run" if len(runs) > 2 else ""
    return f"For {where}, its lead{over} is significant ({_p(np.nanmax(lead.p))}, {units})."


def pair(scope: Scope, comparison: Comparison, first: int, second: int, gains: np.ndarray) -> str:
    """Two runs. `gains` has one value for each query, positive where the first is better."""
    pair, runs = comparison.among([first, second]), [scope.run_set.runs[first], scope.run_set.runs[second]]
    opening = f"For {scope.topic}, " if scope.topic else ""
    if not pair.decided:
        neither = f"{opening}{'neither' if opening else 'Neither'} {runs[0]} nor {runs[1]}"
        return f"{neither} can be named better yet. {_why_open(scope)}"
    ahead, behind = pair.order
    gains = -gains if ahead else gains
    values = " against ".join(number(scope.shown(pair.values[at])) for at in pair.order)
    verb = "is level with" if pair.lead.tied else "leads"
    tally = f"on {np.sum(gains > 0):,} of {counted(len(gains), 'query')} and worse on {np.sum(gains < 0):,}"
    sentence = (
        f"{opening}{runs[ahead]} {verb} {runs[behind]}, with {scope.qualifier.lower()}{scope.label} {values}."
    )
    if ends := scope.scorecard.difference(*((second, first) if ahead else (first, second))):
        span = f"{ends[0]:+z.3f} to {ends[1]:+z.3f}"
        sentence += f" With the whole pool judged, the difference will be {span} (95% interval)."
    return f"{sentence} It is better {tally}. {'' if pair.lead.tied else _certainty(scope, pair, runs)}"


def lead_in_short(scope: Scope, comparison: Comparison) -> str:
    if not comparison.decided:
        return "too little judged"
    lead = comparison.lead
    if lead.runner_up is None:
        return "only run"
    if scope.is_unchecked:
        return "unchecked"
    if lead.tied or lead.too_few:
        return "level" if lead.tied else f"too few {plural(unit_of(scope, comparison))}"
    return "not significant" if lead.rivals else "significant"


def question(scope: Scope, comparison: Comparison) -> str:
    """What a comparison's tests answer."""
    if comparison.unit == "topic" or scope.one_query_each:
        return f"Would a difference hold on other {scope.words} like these?"
    topics = "this topic" if len(comparison.topic_sizes) == 1 else "these topics"
    return f"Does a difference hold on {topics}, with other queries like these?"


def unit_note(scope: Scope, comparison: Comparison) -> str:
    units, topics = counted(comparison.units, unit_of(scope, comparison)), len(comparison.topic_sizes)
    if comparison.unit == "topic" or scope.one_query_each:
        note = f"The unit is the {scope.word} ({units}), so this speaks for other {scope.words} like these."
    elif topics == 1:
        note = f"The unit is the query ({units}), so this speaks for their one topic alone."
    else:
        note = f"The unit is the query ({units}), so this speaks for these {topics} topics alone."
    if np.isnan(comparison.doubt).any():
        return f"{note} There is no test of two runs whose order the unjudged images could change."
    return f"{note} The tests allow for the error of the estimates." if comparison.doubt.any() else note


def told(scope: Scope) -> dict[str, Any]:
    """The context of results/summary.html."""
    return scope.context() | {
        "sentence": headline(scope, scope.comparison) if scope.comparison else "",
        "warning": caveats.warning(scope),
        "provisional": caveats.provisional(scope),
        "notices": list(filter(None, [*caveats.notices(scope), caveats.threshold(scope)])),
        "copies": caveats.copies(scope),
    }
