"""The tables of the results pages."""

from collections.abc import Sequence
from functools import partial

from django.template.loader import get_template
from django.utils.safestring import SafeString, mark_safe

from cbir_common.tables import Cell
from cbir_common.template_tags import percent
from cbir_common.wording import counted
from judging.evaluation import significance
from judging.evaluation.comparison import Comparison
from judging.evaluation.measures import measure
from judging.results import sentences
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope
from judging.runs.models import Run
from judging.scoring.scorecards import Scorecard
from judging.studies.models import Query

FOUND = measure("num_rel_ret")
PROVISIONAL = mark_safe('<span class="badge warning">provisional</span> ')
LIMITS = {"interval": ("95% from", "to"), "bounds": ("At least", "At most")}

Row = list[Cell | Shown]
Header = list[str | Shown]


def share_cell(share: float, flagged: bool = False) -> Shown:
    return Shown(float(share), text=percent(share), before=PROVISIONAL if flagged else SafeString())


def p_cell(p: float, url: str = "") -> Shown:
    if p != p:
        return Shown(None)
    significant = p <= significance.ALPHA
    return Shown(float(p), url, sentences.p_value(p) + (" *" if significant else ""), strong=significant)


def _best(scorecard: Scorecard, values: Sequence[float]) -> float | None:
    """The value to set in bold among one query's; None where all are the same, or the topic is open."""
    if not (scorecard.comparison and scorecard.comparison.decided):
        return None
    best = (max if scorecard.measure.family.higher_is_better else min)(values)
    return best if any(value != best for value in values) else None


def picture(scope: Scope, query: Query) -> SafeString:
    if not (scope.linked and query.blob_id):
        return SafeString()
    context = {"study": scope.study, "query": query, "class": "mini"}
    return mark_safe(get_template("studies/query_picture.html").render(context) + " ")


def _ranked(scope: Scope, comparison: Comparison, *columns: Sequence[Cell | Shown]) -> list[Row]:
    """A row for each run: its name, its value, and its cell of each column."""
    runs, unanswered, (first, *others) = scope.run_set.runs, scope.run_set.unanswered(), comparison.order

    def name(at: int, run: Run) -> Shown:
        other = runs[others[0] if at == first else first] if others else None
        url = scope.page_url("results-compare", first=run.pk, second=other.pk) if other else ""
        return named(run, url, f"no results for {counted(unanswered[at], 'query')}" if unanswered[at] else "")

    return [
        [
            name(at, runs[at]),
            Shown(scope.shown(comparison.values[at]), strong=at in comparison.leaders),
            *(column[at] for column in columns),
        ]
        for at in comparison.order
    ]


def leaderboard(scope: Scope, comparison: Comparison) -> Listing:
    """Without a decided order there is nothing to test, and an interval would be around a biased value."""
    judged = [share_cell(share) for share in scope.scorecard.judged]
    if not comparison.decided:
        rows = _ranked(scope, comparison, judged)
        return Listing("leaderboard", "Scores so far", ["Run", scope.heading, "Judged"], rows)
    tests, note = {"p against the best": comparison}, sentences.unit_note(comparison)
    if within := comparison.on_these_topics:
        tests = {"p, these topics": within, "p, other topics": comparison}
        note = (
            f"For these topics the unit is the query ({within.units:,}). "
            f"For other topics like these, and for the intervals, it is the topic ({comparison.units:,})."
        )
    note = f"Each run against the best, by a paired randomisation test with Holm's correction. {note}"
    url = scope.page_url("results-significance")
    ends = [[scope.shown(end) for end in side] for side in comparison.interval]
    rows = _ranked(
        scope, comparison, *ends, judged, *([p_cell(p, url) for p in one.lead.p] for one in tests.values())
    )
    title = "Uncertainty across queries and topics" if scope.scorecard.limits else "Leaderboard"
    return Listing(
        "leaderboard", title, ["Run", scope.heading, "95% low", "95% high", "Judged", *tests], rows, note
    )


def estimates(scope: Scope) -> Listing:
    """For a scope whose scorecard has limits."""
    limits, judged = scope.scorecard.limits, [share_cell(share) for share in scope.scorecard.judged]
    assert limits and scope.comparison
    rows = _ranked(scope, scope.comparison, limits.low.tolist(), limits.high.tolist(), judged)
    note = "Where MAP will end once the whole pool is judged, for these queries and topics."
    header = ["Run", scope.heading, *LIMITS[limits.kind], "Judged"]
    return Listing("estimates", "Uncertainty from unjudged images", header, rows, note)


def topics(scope: Scope) -> Listing:
    run_set, rows = scope.run_set, list[Row]()
    for topic, table, one in zip(run_set.topics, run_set.tables, scope.scorecard.topics, strict=True):
        url, within = scope.url("results-topic", topic.pk), one.comparison
        share = table.pool_judged / max(len(table.pool), 1)
        counts: Row = [len(table.pool), share_cell(share, share < 1), table.relevant_count]
        lead: Row = ["", ""]
        if within:
            key = "lead", scope.measure.name, within.additive.tobytes(), within.doubt.tobytes()
            best = "" if within.winner is None else named(run_set.runs[within.winner])
            lead = [best, table.remember(key, partial(sentences.lead_in_short, within))]
        bold = within.leaders if within and len(within.leaders) < len(run_set.runs) else []
        cells = [
            Shown(scope.shown(value), url, strong=at in bold) for at, value in enumerate(one.values.tolist())
        ]
        rows.append([Shown(topic.title, url), *counts, *lead, *cells])
    totals: Row = [
        "All topics",
        run_set.pool_size,
        share_cell(run_set.pool_share),
        run_set.relevant_count,
        "",
        "",
    ]
    return Listing(
        "topics",
        f"{scope.heading} by topic",
        ["Topic", "Pool", "Judged", "Relevant", "Best", "Its lead", *map(named, run_set.runs)],
        rows,
        "Each topic's lead is tested on its own, with the query as the unit.",
        [*totals, *map(scope.shown, scope.scorecard.values)],
    )


def queries(scope: Scope, part: Sequence[int] | None = None) -> Listing:
    """Every query's values. With `part`, only those rows, each cell linked to its ranking."""
    run_set, rows = scope.run_set, list[Row]()
    found, judged = run_set.per_query(FOUND), run_set.judged_share()
    places = [
        (at, column) for at, table in enumerate(run_set.tables) for column in range(len(table.query_ids))
    ]
    for at, column in places if part is None else [places[row] for row in part]:
        table = run_set.tables[at]
        query, values = (
            scope.study_state.queries[table.query_ids[column]],
            scope.scorecard.per_query[at][:, column].tolist(),
        )
        cells: Row = [scope.shown(value) for value in values]
        if part is not None:
            best = _best(scope.scorecard.topics[at], values)
            cells = [
                Shown(
                    scope.shown(value),
                    scope.url("results-ranking", query.pk, run.pk),
                    note=(f"{hits:.0f} found" if hits == hits else "")
                    + (f" ({percent(share)} judged)" if share < 1 else ""),
                    strong=value == best,
                )
                for run, value, hits, share in zip(
                    run_set.runs, values, found[at][:, column], judged[at][:, column], strict=True
                )
            ]
        name = Shown(query.name, before=SafeString() if part is None else picture(scope, query))
        rows.append(
            [name, *([] if scope.topic else [run_set.topics[at].title]), int(table.counts[column, 0]), *cells]
        )
    header = ["Query", *([] if scope.topic else ["Topic"]), "Relevant"]
    footer: Row = [
        scope.heading,
        *([] if scope.topic else [""]),
        None,
        *map(scope.shown, scope.scorecard.values),
    ]
    note = "A query's relevant count leaves out its own image."
    return Listing(
        "queries", f"{scope.query_heading} by query", [*header, *map(named, run_set.runs)], rows, note, footer
    )
