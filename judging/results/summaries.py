"""The tables of the results pages."""

from collections.abc import Sequence

from django.template.loader import get_template
from django.utils.safestring import SafeString, mark_safe

from cbir_common.tables import Cell
from cbir_common.template_tags import percent
from cbir_common.wording import counted
from judging.evaluation import significance
from judging.evaluation.comparison import Comparison
from judging.results import sentences
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope
from judging.runs.models import Run
from judging.studies.models import Query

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


def verdict(comparison: Comparison, p: float, clear: str) -> str:
    """A corrected p in words."""
    if p <= significance.ALPHA:
        return clear
    return "too few to tell" if comparison.lead.too_few else "could be chance"


def picture(scope: Scope, query: Query) -> SafeString:
    if not (scope.linked and query.blob_id):
        return SafeString()
    context = {"study": scope.study, "query": query, "class": "mini"}
    return mark_safe(get_template("studies/query_picture.html").render(context) + " ")


def _ranked(scope: Scope, comparison: Comparison, *columns: Sequence[Cell | Shown]) -> list[Row]:
    """A row for each run: its name, its value, and its cell of each column."""
    runs, unanswered, (first, *others) = scope.run_set.runs, scope.scorecard.unanswered, comparison.order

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
    if not comparison.decided or scope.is_unchecked:
        rows = _ranked(scope, comparison, judged)
        title = "The model's verdict" if scope.is_unchecked else "Scores so far"
        return Listing("leaderboard", title, ["Run", scope.heading, "Judged"], rows)
    tests = {Shown("p against the best", text="Behind the best?"): comparison}
    note = sentences.unit_note(scope, comparison)
    if within := comparison.on_these_topics:
        tests = {
            Shown("p, these topics", text="Behind the best on these topics?"): within,
            Shown("p, other topics", text="On other topics?"): comparison,
        }
        note = f"Tested over {counted(within.units, 'query')}, and over {counted(comparison.units, 'topic')}."
    note += " The test is a paired randomisation test against the best run, with Holm's correction."
    url = scope.page_url("results-significance")

    def behind(one: Comparison, p: float) -> Shown:
        cell = p_cell(p, url)
        return cell if p != p else cell._replace(text=verdict(one, p, "clearly"), note=sentences.p_is(p))

    ends = [[scope.shown(end) for end in side] for side in comparison.interval]
    tested = ([behind(one, p) for p in one.lead.p.tolist()] for one in tests.values())
    rows = _ranked(scope, comparison, *ends, judged, *tested)
    across = "queries" if scope.one_query_each else "queries and topics"
    title = f"Uncertainty across {across}" if scope.scorecard.limits else "Scores and tests"
    return Listing(
        "leaderboard", title, ["Run", scope.heading, "95% low", "95% high", "Judged", *tests], rows, note
    )


def estimates(scope: Scope) -> Listing:
    """For a scope whose scorecard has limits."""
    limits, judged = scope.scorecard.limits, [share_cell(share) for share in scope.scorecard.judged]
    assert limits and scope.comparison
    ends = [[scope.shown(end) for end in side] for side in (limits.low, limits.high)]
    rows = _ranked(scope, scope.comparison, *ends, judged)
    note = f"Where {scope.label} will end once the whole pool is judged, for these {scope.words}."
    header = ["Run", scope.heading, *LIMITS[limits.kind], "Judged"]
    return Listing("estimates", "Uncertainty from unjudged pictures", header, rows, note)
