"""The tables of the results pages."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from django.template.loader import get_template
from django.utils.safestring import SafeString, mark_safe

from judging.evaluation import significance
from judging.evaluation.comparison import Comparison, holm_against
from judging.evaluation.measures import measure
from judging.results import sentences
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope
from judging.results.scores import Scores
from judging.studies.models import Query
from retrieval.tables import Cell
from retrieval.templatetags.pages import percent
from retrieval.wording import counted

FOUND = measure("num_rel_ret")
PROVISIONAL = mark_safe('<span class="badge warning">provisional</span> ')

Row = list[Cell | Shown]
Header = list[str | Shown]


def share_cell(share: float, flagged: bool = False) -> Shown:
    return Shown(float(share), text=percent(share), before=PROVISIONAL if flagged else SafeString())


def _p(p: float, url: str = "") -> Shown:
    if p != p:
        return Shown(None)
    significant = p <= significance.ALPHA
    return Shown(float(p), url, sentences.p_value(p) + (" *" if significant else ""), strong=significant)


def _best(scope: Scope, values: Sequence[float]) -> float | None:
    """The value to set in bold; None where all are the same."""
    best = (max if scope.measure.family.higher_is_better else min)(values)
    return best if any(value != best for value in values) else None


def picture(scope: Scope, query: Query) -> SafeString:
    if not (scope.linked and query.blob_id):
        return SafeString()
    context = {"study": scope.study, "query": query, "class": "mini"}
    return mark_safe(get_template("studies/query_picture.html").render(context) + " ")


def leaderboard(scope: Scope, comparison: Comparison) -> Listing:
    board, lead, (low, high) = scope.board, comparison.lead, comparison.interval
    empty = np.hstack([table.images.max(axis=2)[board.rows(table)] == 0 for table in board.tables]).sum(
        axis=1
    )
    rows: list[Row] = []
    for at in comparison.order:
        run, other = board.runs[at], lead.runner_up if at == lead.best else lead.best
        url = (
            scope.page_url("results-compare", first=run.pk, second=board.runs[other].pk)
            if other is not None
            else ""
        )
        unanswered = int(empty[at])
        rows.append(
            [
                named(run, url, f"no results for {counted(unanswered, 'query')}" if unanswered else ""),
                Shown(scope.shown(comparison.values[at]), strong=at == lead.best),
                scope.shown(low[at]),
                scope.shown(high[at]),
                share_cell(scope.judged[at]),
                _p(lead.p[at], scope.page_url("results-significance")),
            ]
        )
    header = ["Run", scope.label, "95% low", "95% high", "Judged", "p against the best"]
    note = f"Paired randomisation test with Holm's correction. {sentences.unit_note(comparison)}"
    return Listing("leaderboard", "Leaderboard", header, rows, note)


def topics(scope: Scope) -> Listing:
    board = scope.board
    key = "lead", board.key(scope.measure), tuple(run.pk for run in board.runs)
    rows: list[Row] = []
    for topic, table, scores, values in zip(
        board.topics, board.tables, scope.per_query, scope.per_topic.T.tolist(), strict=True
    ):
        url, best = scope.url("results-topic", topic.pk), _best(scope, values)
        share = table.pool_judged / max(len(table.pool), 1)
        counts: Row = [len(table.pool), share_cell(share, share < 1), table.relevant_count]
        cells = [Shown(scope.shown(value), url, strong=value == best) for value in values]
        rows.append(
            [Shown(topic.title, url), *counts, *table.remember(key, partial(_lead, scope, scores)), *cells]
        )
    totals: Row = ["All topics", board.pool_size, share_cell(board.pool_share), board.relevant_count, "", ""]
    return Listing(
        "topics",
        f"{scope.label} by topic",
        ["Topic", "Pool", "Judged", "Relevant", "Best", "Its lead", *map(named, board.runs)],
        rows,
        "Each topic's lead is tested on its own, with the query as the unit.",
        [*totals, *map(scope.shown, board.overall(scope.measure))],
    )


def _lead(scope: Scope, scores: Scores) -> Row:
    if not (within := Comparison.of(scope.measure, [scores])):
        return ["", ""]
    best = "" if within.lead.tied else named(scope.board.runs[within.lead.best])
    return [best, sentences.lead_in_short(within)]


def queries(scope: Scope, part: Sequence[int] | None = None) -> Listing:
    """Every query's values. With `part`, only those rows, each cell linked to its ranking."""
    board, rows = scope.board, list[Row]()
    found, judged = board.per_query(FOUND), board.judged_share()
    places = [(at, column) for at, table in enumerate(board.tables) for column in range(len(table.query_ids))]
    for at, column in places if part is None else [places[row] for row in part]:
        table = board.tables[at]
        query, values = (
            scope.edition.queries[table.query_ids[column]],
            scope.per_query[at][:, column].tolist(),
        )
        cells: Row = [scope.shown(value) for value in values]
        if part is not None:
            best = _best(scope, values)
            cells = [
                Shown(
                    scope.shown(value),
                    scope.url("results-ranking", query.pk, run.pk),
                    note=(f"{hits:.0f} found" if hits == hits else "")
                    + (f" ({percent(share)} judged)" if share < 1 else ""),
                    strong=value == best,
                )
                for run, value, hits, share in zip(
                    board.runs, values, found[at][:, column], judged[at][:, column], strict=True
                )
            ]
        name = Shown(query.name, before=SafeString() if part is None else picture(scope, query))
        rows.append(
            [name, *([] if scope.topic else [board.topics[at].title]), int(table.counts[column, 0]), *cells]
        )
    header = ["Query", *([] if scope.topic else ["Topic"]), "Relevant"]
    footer: Row = [
        scope.label,
        *([] if scope.topic else [""]),
        None,
        *map(scope.shown, board.overall(scope.measure)),
    ]
    note = "A query's relevant count leaves out its own image."
    return Listing(
        "queries", f"{scope.query_label} by query", [*header, *map(named, board.runs)], rows, note, footer
    )


def against_baseline(scope: Scope, comparison: Comparison, baseline: int) -> Listing:
    runs, gains = scope.board.runs, comparison.gains(baseline)
    shuffled, t = comparison.randomisation(baseline), comparison.t_test(baseline)
    tukey = np.where(np.arange(len(runs)) == baseline, np.nan, comparison.tukey()[baseline])
    tests = shuffled, holm_against(baseline, shuffled), t, holm_against(baseline, t), tukey
    rows: list[Row] = []
    for at in comparison.order:
        value, difference = comparison.values[at], comparison.values[at] - comparison.values[baseline]
        tally: Row = [scope.shown(difference), int(np.sum(gains[at] > 0)), int(np.sum(gains[at] < 0))]
        url = scope.page_url("results-compare", first=runs[at].pk, second=runs[baseline].pk)
        name = named(runs[at], note="baseline") if at == baseline else named(runs[at], url)
        rows.append(
            [
                name,
                scope.shown(value),
                *([None] * 3 if at == baseline else tally),
                *(_p(p[at]) for p in tests),
            ]
        )
    header = ["Run", scope.label, "Difference", "Better on", "Worse on"]
    header += ["Randomisation", "Randomisation, Holm", "t-test", "t-test, Holm", "Tukey HSD"]
    note = f"Two-sided p-values of paired tests. {sentences.unit_note(comparison)}"
    return Listing("baseline", f"Each run against {runs[baseline]}", header, rows, note)


def all_pairs(scope: Scope, comparison: Comparison) -> Listing:
    runs, order, p = scope.board.runs, comparison.order, comparison.tukey()
    rows: list[Row] = [
        [named(runs[row]), *(_p(p[row, column]) if column != row else None for column in order)]
        for row in order
    ]
    note = (
        f"p-values of the randomised Tukey HSD test on {scope.label}, which corrects for all pairs at once."
    )
    header: Header = ["Run", *(named(runs[at]) for at in order)]
    return Listing("pairs", "All pairs", header, rows, f"{note} {sentences.unit_note(comparison)}")
