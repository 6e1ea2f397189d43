"""Two runs, query by query."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbir_common.charts import Figure
from judging.evaluation.comparison import Comparison
from judging.results import figures, sentences, summaries
from judging.results.filters import Filter
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope
from judging.results.strips import strips
from judging.runs.models import Run
from judging.scoring.topic_tables import Ids
from judging.studies.models import Query

MOST_BARS = 600
MOVERS = 3
"""Of the queries that won most, and of those that lost most, this many are shown with their pictures."""
PICTURES = 5
ORDERS = {"": "Won most", "lost": "Lost most"}


class RunPair:
    """Its arrays hold the queries that both runs have a value for, from the largest gain down."""

    orders = ORDERS

    def __init__(self, scope: Scope, comparison: Comparison, first: int, second: int) -> None:
        self.scope, self.comparison, self.places = scope, comparison, [first, second]
        self.runs = [scope.run_set.runs[at] for at in self.places]
        values = scope.scorecard.scores[self.places]
        gains = np.round(values[0] - values[1], 12) * (1 if scope.measure.family.higher_is_better else -1)
        self.columns = np.argsort(-gains, kind="stable")[: np.count_nonzero(~np.isnan(gains))]
        self.values, self.gains = values[:, self.columns], gains[self.columns] + 0.0

    def answer(self) -> dict[str, str]:
        return sentences.pair(self.scope, self.comparison, self.places[0], self.places[1], self.gains)

    @property
    def has_bar_each(self) -> bool:
        return len(self.gains) <= MOST_BARS and not (self.scope.many and not self.scope.topic)

    def listed(self, chosen: Filter) -> Ids:
        shown = np.flatnonzero(chosen.queries()[self.columns])
        return shown[::-1] if chosen.order == "lost" else shown

    def _queries(self, part: Sequence[int] | Ids) -> list[Query]:
        return self.scope.study_state.some_queries(self.scope.run_set.query_ids[self.columns[part]].tolist())

    def _url(self, query: Query) -> str:
        return self.scope.url("results-side-by-side", query.pk, first=self.runs[0].pk, second=self.runs[1].pk)

    def _title(self, at: int) -> str:
        return self.scope.run_set.tables[self.scope.run_set.topic_of_query[self.columns[at]]].title

    def figure(self) -> Figure:
        if not self.has_bar_each:
            return figures.spread_of_differences(self.scope, self.runs, self.gains)
        queries, alone = self._queries(np.arange(len(self.gains))), self.scope.one_query_each
        names = [str(query) if alone else f"{self._title(at)}, {query}" for at, query in enumerate(queries)]
        return figures.differences(self.scope, self.runs, self.gains, names, list(map(self._url, queries)))

    def listing(self, part: Sequence[int] | Ids, download: bool = False) -> Listing:
        scope, with_topic = self.scope, not self.scope.one_query_each
        rows: list[summaries.Row] = []
        for at, query in zip(part, self._queries(part), strict=True):
            url = "" if download else self._url(query)
            name = (
                Shown(query.name)
                if download
                else Shown(query.name, url, before=summaries.picture(scope, query))
            )
            values = (Shown(scope.shown(value), url) for value in (*self.values[:, at], self.gains[at]))
            rows.append([name, *[self._title(at)] * with_topic, *values])
        header: summaries.Header = ["Query", *["Topic"] * with_topic, *map(named, self.runs), "Gain"]
        note = f"The gain is positive where {self.runs[0]} is better."
        return Listing("differences", f"{scope.query_heading} by query", header, rows, note)

    def movers(self, count: int = MOVERS) -> list[tuple[Run, list[dict[str, Any]]]]:
        """For results/movers.html: each run with the queries that it wins by most, and their pictures."""
        won, lost = np.flatnonzero(self.gains > 0)[:count], np.flatnonzero(self.gains < 0)[::-1][:count]
        both = np.concatenate([won, lost])
        sides = strips(self.scope, [(run, self.columns[at]) for at in both for run in self.places], PICTURES)
        movers = [
            {"query": query, "topic": self._title(at), "url": self._url(query), "sides": sides[2 * n :][:2]}
            for n, (at, query) in enumerate(zip(both, self._queries(both), strict=True))
        ]
        parts = zip(self.runs, (movers[: len(won)], movers[len(won) :]), strict=True)
        return [(run, part) for run, part in parts if part]
