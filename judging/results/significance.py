"""The tables of tests, under the question that they answer."""

from dataclasses import dataclass

import numpy as np

from judging.evaluation.comparison import Comparison, holm_against
from judging.results import sentences
from judging.results.listings import Listing, named
from judging.results.scope import Scope
from judging.results.summaries import Header, Row, p_cell, verdict


@dataclass(frozen=True)
class Question:
    scope: Scope
    comparison: Comparison
    baseline: int
    prefix: str = ""
    """Of the names of its downloads."""

    def __str__(self) -> str:
        return sentences.question(self.scope, self.comparison)

    def columns(self) -> dict[str, np.ndarray]:
        """Each run against the baseline: three figures, and then the p of each test."""
        comparison, baseline = self.comparison, self.baseline
        gains, shuffled, t = (
            comparison.gains(baseline),
            comparison.randomisation(baseline),
            comparison.t_test(baseline),
        )
        wins = np.count_nonzero([gains > 0, gains < 0], axis=2)
        better, worse = wins if sentences.counts_wins(self.scope) else np.full(wins.shape, np.nan)
        return {
            "difference": comparison.values - comparison.values[baseline],
            "better_on": better,
            "worse_on": worse,
            "randomisation": shuffled,
            "randomisation_holm": holm_against(baseline, shuffled),
            "t_test": t,
            "t_test_holm": holm_against(baseline, t),
            "tukey": np.where(np.arange(len(gains)) == baseline, np.nan, comparison.tukey()[baseline]),
        }

    def against_baseline(self) -> Listing:
        scope, comparison, baseline = self.scope, self.comparison, self.baseline
        runs, (differences, better, worse, *tests) = scope.run_set.runs, self.columns().values()
        with_wins = sentences.counts_wins(scope)
        rows: list[Row] = []
        for at in comparison.order:
            value = comparison.values[at]
            wins = [int(better[at]), int(worse[at])] if with_wins else []
            tally: Row = [scope.shown(differences[at]), *wins]
            url = scope.page_url("results-compare", first=runs[at].pk, second=runs[baseline].pk)
            name = named(runs[at], note="baseline") if at == baseline else named(runs[at], url)
            rows.append(
                [
                    name,
                    scope.shown(value),
                    "" if at == baseline else self._in_words(at, tests[1][at]),
                    *([None] * len(tally) if at == baseline else tally),
                    *(p_cell(p[at]) for p in tests),
                ]
            )
        header = ["Run", scope.heading, "Verdict", "Difference", *["Better on", "Worse on"] * with_wins]
        header += ["Randomisation", "Randomisation, Holm", "t-test", "t-test, Holm", "Tukey HSD"]
        note = "The last five columns are two-sided p-values of paired tests, and the verdict follows "
        note += f"“Randomisation, Holm”. {sentences.unit_note(scope, comparison)}"
        return Listing(f"{self.prefix}baseline", f"Each run against {runs[baseline]}", header, rows, note)

    def _in_words(self, run: int, p: float) -> str:
        merit = self.comparison.merit
        if p != p or merit[run] == merit[self.baseline]:
            return "too little judged" if p != p else "a tie"
        side = "better" if merit[run] > merit[self.baseline] else "worse"
        return verdict(self.comparison, p, f"clearly {side}")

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
            f"{self.prefix}pairs",
            "All pairs",
            header,
            rows,
            f"{note} {sentences.unit_note(scope, comparison)}",
        )


def questions(scope: Scope, comparison: Comparison, baseline: int) -> list[Question]:
    """None while the order of every two runs is open, or is only a model's."""
    if scope.is_unchecked or np.isnan(comparison.doubt[np.triu_indices(len(comparison.doubt), 1)]).all():
        return []
    within = comparison.on_these_topics
    narrower = [Question(scope, within, baseline, "these-topics-")] if within else []
    return [*narrower, Question(scope, comparison, baseline)]
