"""The tables of tests, under the question that they answer."""

from dataclasses import dataclass

import numpy as np

from judging.evaluation.comparison import Comparison, holm_against
from judging.results import sentences
from judging.results.listings import Listing, named
from judging.results.scope import Scope
from judging.results.summaries import Header, Row, p_cell


@dataclass(frozen=True)
class Question:
    scope: Scope
    comparison: Comparison
    baseline: int
    prefix: str = ""
    """Of the names of its downloads."""

    def __str__(self) -> str:
        return sentences.question(self.comparison)

    def against_baseline(self) -> Listing:
        scope, comparison, baseline = self.scope, self.comparison, self.baseline
        runs, gains = scope.run_set.runs, comparison.gains(baseline)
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
                    *(p_cell(p[at]) for p in tests),
                ]
            )
        header = ["Run", scope.heading, "Difference", "Better on", "Worse on"]
        header += ["Randomisation", "Randomisation, Holm", "t-test", "t-test, Holm", "Tukey HSD"]
        note = f"Two-sided p-values of paired tests. {sentences.unit_note(comparison)}"
        return Listing(f"{self.prefix}baseline", f"Each run against {runs[baseline]}", header, rows, note)

    def all_pairs(self) -> Listing:
        scope, comparison = self.scope, self.comparison
        runs, order, p = scope.run_set.runs, comparison.order, comparison.tukey()
        rows: list[Row] = [
            [named(runs[row]), *(p_cell(p[row, column]) if column != row else None for column in order)]
            for row in order
        ]
        note = f"p-values of the randomised Tukey HSD test on {scope.label}, corrected for all pairs."
        header: Header = ["Run", *(named(runs[at]) for at in order)]
        return Listing(
            f"{self.prefix}pairs", "All pairs", header, rows, f"{note} {sentences.unit_note(comparison)}"
        )


def questions(scope: Scope, comparison: Comparison, baseline: int) -> list[Question]:
    """None while the order of every two runs is open."""
    if np.isnan(comparison.doubt[np.triu_indices(len(comparison.doubt), 1)]).all():
        return []
    within = comparison.on_these_topics
    narrower = [Question(scope, within, baseline, "these-topics-")] if within else []
    return [*narrower, Question(scope, comparison, baseline)]
