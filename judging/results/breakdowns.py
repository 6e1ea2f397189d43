"""The tables with a row for each topic or query."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from django.utils.safestring import SafeString

from cbir_common.template_tags import percent
from judging.results import sentences
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope
from judging.results.summaries import Row, picture, share_cell
from judging.scoring.scorecards import NOBODY, Scorecard
from judging.scoring.tallies import FOUND
from judging.scoring.topic_tables import Ids


def _lead(scope: Scope, one: Scorecard) -> str:
    if not (within := one.comparison):
        return ""
    key = "lead", scope.measure.name, scope.is_unchecked, within.additive.tobytes(), within.doubt.tobytes()
    return one.run_set.tables[0].remember(key, partial(sentences.lead_in_short, scope, within))


def topics(scope: Scope, places: Sequence[int] | Ids, download: bool = False) -> Listing:
    """A topic of one query shows no lead: there is nothing to test it on."""
    run_set, scorecard, rows = scope.run_set, scope.scorecard, list[Row]()
    counts, tested = run_set.counts, not scope.one_query_each and len(run_set.query_ids) > len(run_set.tables)
    for at in np.asarray(places).tolist():
        table, share, winner = run_set.tables[at], counts.share[at], scorecard.topic_winners[at]
        url = "" if download else opening(scope, at)
        sizes: Row = [int(counts.pool[at]), share_cell(share, share < 1), int(counts.relevant[at])]
        lead: Row = ["" if winner == NOBODY else named(run_set.runs[winner])]
        lead += [_lead(scope, scorecard.of_topic(at))] if tested else []
        leaders = scorecard.topic_leaders[:, at].tolist()
        cells = [
            Shown(scope.shown(value), "" if scope.many else url, strong=leads and not all(leaders))
            for value, leads in zip(scorecard.per_topic[:, at].tolist(), leaders, strict=True)
        ]
        rows.append([Shown(table.title, url), *sizes, *lead, *cells])
    totals: Row = [
        f"All {scope.words}",
        run_set.pool_size,
        share_cell(run_set.pool_share),
        run_set.relevant_count,
    ]
    leads = ["Best", *["How sure"] * tested]
    return Listing(
        "topics",
        f"{scope.query_heading if scope.one_query_each else scope.heading} by {scope.word}",
        [scope.word.capitalize(), "Pool", "Judged", "Relevant", *leads, *map(named, run_set.runs)],
        rows,
        "“How sure” is whether the best run would stay ahead with other queries on that topic."
        if tested
        else "",
        [*totals, *[""] * len(leads), *map(scope.shown, scorecard.values)],
    )


def opening(scope: Scope, place: int) -> str:
    """Where a topic's row leads. A page for a single query would only stand before its pictures."""
    table, runs = scope.run_set.tables[place], scope.run_set.runs
    if not scope.one_query_each:
        return scope.url("results-topic", table.topic_id)
    if len(runs) > 1:
        return scope.url("results-side-by-side", table.query_ids[0])
    return scope.url("results-ranking", table.query_ids[0], runs[0].pk)


def _best(scope: Scope, values: Sequence[float]) -> float | None:
    """The value to set in bold among one query's; None where all are the same, or the topic is open."""
    if not (scope.comparison and scope.comparison.decided):
        return None
    best = (max if scope.measure.family.higher_is_better else min)(values)
    return best if any(value != best for value in values) else None


def queries(scope: Scope, part: Sequence[int] | None = None) -> Listing:
    """Every query's values. With `part`, only those rows of one topic, each cell linked to its ranking."""
    run_set, rows = scope.run_set, list[Row]()
    columns = list(range(len(run_set.query_ids)) if part is None else part)
    with_topic = not (scope.topic or scope.one_query_each)
    for at, query in zip(
        columns, scope.study_state.some_queries(run_set.query_ids[columns].tolist()), strict=True
    ):
        values = scope.scorecard.scores[:, at].tolist()
        cells: Row = [scope.shown(value) for value in values]
        if part is not None:
            best, found, judged = _best(scope, values), run_set.scores(FOUND), run_set.judged_share()
            cells = [
                Shown(
                    scope.shown(value),
                    scope.url("results-ranking", query.pk, run.pk),
                    note=(f"{hits:.0f} found" if hits == hits else "")
                    + (f" ({percent(share)} judged)" if share < 1 else ""),
                    strong=value == best,
                )
                for run, value, hits, share in zip(
                    run_set.runs, values, found[:, at], judged[:, at], strict=True
                )
            ]
        name = Shown(query.name, before=SafeString() if part is None else picture(scope, query))
        topic = [run_set.tables[run_set.topic_of_query[at]].title] * with_topic
        rows.append([name, *topic, int(run_set.relevant[at]), *cells])
    header = ["Query", *["Topic"] * with_topic, "Relevant"]
    footer: Row = [scope.heading, *[""] * with_topic, None, *map(scope.shown, scope.scorecard.values)]
    note = "“Relevant” counts the pictures that a query could find, without its own."
    return Listing(
        "queries", f"{scope.query_heading} by query", [*header, *map(named, run_set.runs)], rows, note, footer
    )
