"""What the Results page says and draws in place of MAP while the pool is partly judged."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from judging.evaluation.pooling.estimates import Scores
from judging.pooling.estimating import Outlook
from judging.results import figures
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope
from judging.results.summaries import Row, share_cell
from retrieval.wording import counted, some


class Words(NamedTuple):
    value: str
    limits: str
    ends: tuple[str, str]


WORDS = {
    "interval": Words("Estimated MAP", "95% intervals", ("95% from", "to")),
    "bounds": Words("Provisional MAP", "bounds", ("At least", "At most")),
}


def outlook_in(scope: Scope) -> Outlook | None:
    """Only live MAP is estimated."""
    estimated = scope.label == "MAP" and scope.board.provisional and scope.comparison
    outlook = scope.edition.outlook if estimated else None
    return outlook if outlook and _scores(scope, outlook).kind != "exact" else None


def _scores(scope: Scope, outlook: Outlook) -> Scores:
    return (
        outlook.estimates.topics[outlook.topics.index(scope.topic)] if scope.topic else outlook.estimates.mean
    )


def verdict(outlook: Outlook) -> str:
    """Whether judging could stop."""
    if not (lead := outlook.estimates.lead):
        return ""
    leader, rival = outlook.runs[lead.leader], outlook.runs[lead.rival]
    if outlook.settled:
        return (
            f"The leader is settled: with the whole pool judged, {leader} would lead every other run by "
            f"at least {lead.low:.3f}. To know only that, judging could stop."
        )
    if outlook.unstarted:
        return f"The leader is not settled: judging has not begun in {counted(outlook.unstarted, 'topic')}."
    span = f"{lead.low:+.3f} to {lead.high:+.3f}"
    return f"The leader is not settled: {leader} minus {rival} could end anywhere from {span}."


def _sentence(scope: Scope, scores: Scores, plain: str) -> str:
    runs, (best, *others) = scope.board.runs, _order(scores)
    span = f"{scores.low[best]:.3f} to {scores.high[best]:.3f}"
    if scores.kind == "bounds":
        return f"{plain} The unjudged images could put the MAP of {runs[best]} anywhere from {span}."
    opening = (
        f"For {scope.topic}, " if scope.topic else ""
    ) + f"{runs[best]} {'leads so far, with' if others else 'has'}"
    second = f", ahead of {runs[others[0]]} at {scores.estimate[others[0]]:.3f}" if others else ""
    return f"{opening} an estimated MAP of {scores.estimate[best]:.3f} (95% interval {span}){second}."


def _order(scores: Scores) -> list[int]:
    return np.argsort(-scores.estimate, kind="stable").tolist()


def _caveats(outlook: Outlook) -> Iterator[str]:
    if outlook.estimates.mean.kind == "interval" and outlook.bounded:
        yield f"Too few random draws so far, so bounds stand in for an interval: {some(outlook.bounded)}."
    if outlook.behind:
        yield f"These figures will shortly catch up with {counted(outlook.behind, 'label')} added or removed."


def _listing(scope: Scope, scores: Scores) -> Listing:
    order, words = _order(scores), WORDS[scores.kind]
    rows: list[Row] = [
        [
            named(scope.board.runs[at]),
            Shown(float(scores.estimate[at]), strong=at == order[0]),
            float(scores.low[at]),
            float(scores.high[at]),
            share_cell(scope.judged[at]),
        ]
        for at in order
    ]
    note = "Where MAP will end once the whole pool is judged, for these queries and topics."
    header = ["Run", words.value, *words.ends, "Judged"]
    return Listing("estimates", "Uncertainty from unjudged images", header, rows, note)


def downloads(scope: Scope) -> dict[str, partial[Listing]]:
    outlook = outlook_in(scope)
    return {"estimates": partial(_listing, scope, _scores(scope, outlook))} if outlook else {}


def standing(scope: Scope, context: dict[str, Any]) -> dict[str, Any]:
    """The context of results/standing.html, with estimates where they apply."""
    if not (outlook := outlook_in(scope)):
        return context
    scores = _scores(scope, outlook)
    title = "Uncertainty across queries and topics, on the labels so far"
    return context | {
        "sentence": _sentence(scope, scores, context["sentence"]),
        "estimated": {
            "kind": scores.kind,
            "title": f"{WORDS[scores.kind].value} with {WORDS[scores.kind].limits}",
            "settled": outlook.settled,
            "verdict": "" if scope.topic else verdict(outlook),
            "caveats": [] if scope.topic else list(_caveats(outlook)),
            "chart": figures.ranked_bars(scope, _order(scores), scores.estimate, scores.low, scores.high),
            "listing": _listing(scope, scores),
            "across_topics": replace(context["leaderboard"], title=title),
        },
    }


def by_topic(scope: Scope, context: dict[str, Any]) -> dict[str, Any]:
    """The context of results/by_topic.html, with estimates in its charts of MAP where they apply."""
    if not (outlook := outlook_in(scope)):
        return context
    values = outlook.by_topic(scope.board.topics)
    for trace, (value, low, high) in zip(context["topic_chart"]["data"], values.swapaxes(0, 1), strict=True):
        trace |= {
            "y": value,
            "text": [f"{start:.3f} to {end:.3f}" for start, end in zip(low, high, strict=True)],
        }
        trace["hovertemplate"] += " (%{text})"
        # Hundreds of whiskers would hide the dots, so there the limits are in the hover text alone.
        if trace["type"] == "bar":
            trace |= {"error_y": figures.error_bars(value, low, high) | {"width": 2}, "textposition": "none"}
    words = WORDS[outlook.estimates.mean.kind]
    return context | {
        "topic_chart_title": f"{words.value} by topic",
        "topic_chart_note": f"With {words.limits} for the unjudged images.",
        "heat_map": figures.heat_map(scope, _order(outlook.estimates.mean), values[0]),
        "heat_map_title": f"Topics and runs: {words.value}",
    }
