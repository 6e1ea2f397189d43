"""Two runs, query by query."""

from collections.abc import Sequence

import numpy as np

from cbir_common.charts import Figure
from judging.evaluation.comparison import Comparison
from judging.results import figures, sentences, summaries
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope


class RunPair:
    def __init__(self, scope: Scope, comparison: Comparison, first: int, second: int) -> None:
        self.scope, self.runs = scope, [scope.run_set.runs[first], scope.run_set.runs[second]]
        values = np.hstack(scope.scorecard.per_query)[[first, second]]
        gains = np.round(values[0] - values[1], 12) * (1 if scope.measure.family.higher_is_better else -1)
        order = [at for at in np.argsort(-gains, kind="stable") if not np.isnan(gains[at])]
        query_ids = [query_id for table in scope.run_set.tables for query_id in table.query_ids]
        self.queries = [scope.study_state.queries[query_ids[at]] for at in order]
        self.values, self.gains = values[:, order], gains[order] + 0.0
        self.urls = [
            scope.url("results-side-by-side", query.pk, first=self.runs[0].pk, second=self.runs[1].pk)
            for query in self.queries
        ]
        self.sentence = sentences.pair(scope, comparison, first, second, self.gains)

    def figure(self) -> Figure:
        names = [f"{query.topic}, {query}" for query in self.queries]
        return figures.differences(self.scope, self.runs, self.gains, names, self.urls)

    def listing(self, part: Sequence[int] | None = None) -> Listing:
        scope = self.scope
        rows: list[summaries.Row] = [
            [
                Shown(
                    self.queries[at].name, self.urls[at], before=summaries.picture(scope, self.queries[at])
                ),
                self.queries[at].topic.title,
                *(
                    Shown(scope.shown(value), self.urls[at])
                    for value in (*self.values[:, at], self.gains[at])
                ),
            ]
            for at in (range(len(self.queries)) if part is None else part)
        ]
        header: summaries.Header = ["Query", "Topic", *map(named, self.runs), "Gain"]
        note = f"The gain is positive where {self.runs[0]} is better."
        return Listing("differences", f"{scope.query_heading} by query", header, rows, note)
