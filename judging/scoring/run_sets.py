"""Scoring a study's comparable runs on the labels so far. What users are shown is a `Scorecard`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from judging.evaluation.measures import Measure
from judging.evaluation.measures.mpeg7 import cut_short
from judging.evaluation.rankings import Rankings
from judging.runs import pools
from judging.runs.models import Run
from judging.scoring.tables import TopicTable, tables_of
from judging.studies.models import Study, Topic

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class RunSet:
    """The runs that can be compared, and the topics that have queries."""

    runs: list[Run]
    left_out: list[Run]
    """Current runs that do not answer every query."""
    topics: list[Topic]
    tables: list[TopicTable]
    whole: "RunSet | None" = None
    """The run set that this one is a part of."""

    def rows(self, table: TopicTable) -> list[int]:
        """Where each of `runs` is along the first axis of the table's arrays."""
        at = {run_id: row for row, run_id in enumerate(table.run_ids)}
        return [at[run.pk] for run in self.runs]

    @cached_property
    def most_relevant(self) -> int:
        if self.whole:
            return self.whole.most_relevant
        return max((int(table.counts[:, 0].max()) for table in self.tables), default=0)

    def key(self, measure: Measure) -> tuple[str, int]:
        """All that a topic's scores depend on, besides its table."""
        return measure.name, self.most_relevant if measure.family.uses_most_relevant else 0

    def _each(self, measure: Measure, kind: str, compute: Callable[[Rankings], np.ndarray]) -> list[Scores]:
        _, most = key = self.key(measure)

        def score(table: TopicTable) -> Scores:
            if not (len(table.labelled) and table.run_ids):
                return np.full(table.images.shape[:2], np.nan)
            rankings = table.remember("rankings", table.rankings)
            rankings = replace(rankings, most_relevant=most) if most else rankings
            return compute(rankings).reshape(table.images.shape[:2])

        return [table.remember((kind, key), partial(score, table))[self.rows(table)] for table in self.tables]

    def per_query(self, measure: Measure) -> list[Scores]:
        """For each topic, (runs, queries). A topic without any label has no scores yet, so they are NaN."""
        return self._each(measure, "scores", measure.per_query)

    def per_topic(self, measure: Measure, per_query: list[Scores] | None = None) -> Scores:
        """(runs, topics), from the labels' scores or from others in their place."""
        columns = [measure.summarise_rows(scores) for scores in per_query or self.per_query(measure)]
        return np.array(columns, float).reshape(len(self.tables), len(self.runs)).T

    def overall(self, measure: Measure, per_query: list[Scores] | None = None) -> Scores:
        """(runs,), over all queries of the topics that have labels, as trec_eval averages."""
        scores = per_query or self.per_query(measure)
        return measure.summarise_rows(np.hstack([np.empty((len(self.runs), 0)), *scores]))

    def extremes(self, measure: Measure) -> Scores:
        """(2, runs): `overall` with the unjudged images all against each run, and all for it."""
        _, most = key = self.key(measure)

        def ends(table: TopicTable) -> Scores:
            values = np.array([measure.per_query(rankings) for rankings in table.extremes(most)])
            # A query that is undefined in one case could end anywhere.
            undefined, (low, high) = np.isnan(values).any(axis=0), measure.family.bounds
            both = np.where(undefined, low, values.min(axis=0)), np.where(undefined, high, values.max(axis=0))
            return np.reshape(both, (2, *table.images.shape[:2]))

        parts = [
            table.remember(("extremes", key), partial(ends, table))[:, self.rows(table)]
            if len(table.labelled) and table.provisional
            else np.array([scores, scores])
            for table, scores in zip(self.tables, self.per_query(measure), strict=True)
        ]
        return measure.summarise_rows(np.concatenate(parts, axis=2))

    def cut_short(self, measure: Measure) -> int:
        """How many rankings stop before the rank K of an MPEG-7 measure."""
        if not measure.family.uses_most_relevant:
            return 0
        return sum(
            int(np.nansum(short)) for short in self._each(measure, "short", partial(cut_short, measure))
        )

    def judged_share(self) -> list[Scores]:
        """For each topic, (runs, queries): the share of each ranking that has labels."""

        def share(table: TopicTable) -> Scores:
            length = np.count_nonzero(table.images, axis=2)
            return np.where(length, np.count_nonzero(table.labels >= 0, axis=2) / np.maximum(length, 1), 1.0)

        return [table.remember("judged", partial(share, table))[self.rows(table)] for table in self.tables]

    def unanswered(self) -> list[int]:
        """For each run, the number of queries for which it has no result."""
        empty = (~table.images[self.rows(table)].any(axis=2) for table in self.tables)
        return sum((part.sum(axis=1) for part in empty), np.zeros(len(self.runs), int)).tolist()

    @property
    def pool_size(self) -> int:
        return sum(len(table.pool) for table in self.tables)

    @property
    def pool_judged(self) -> int:
        return sum(table.pool_judged for table in self.tables)

    @property
    def pool_share(self) -> float:
        return self.pool_judged / self.pool_size if self.pool_size else 0.0

    @property
    def provisional(self) -> bool:
        return self.pool_judged < self.pool_size

    @property
    def relevant_count(self) -> int:
        return sum(table.relevant_count for table in self.tables)

    def only(self, topic: Topic) -> "RunSet":
        return self.part([position for position, one in enumerate(self.topics) if one == topic])

    def part(self, at: list[int]) -> "RunSet":
        topics, tables = [self.topics[i] for i in at], [self.tables[i] for i in at]
        return replace(self, topics=topics, tables=tables, whole=self.whole or self)


def run_set_of(study: Study) -> RunSet:
    topics = list(study.topics.all())
    asked = [pair for pair in zip(topics, tables_of(study, topics), strict=True) if pair[1].query_ids]
    tables = [table for _, table in asked]
    answering = [set(table.run_ids) - set(table.incomplete_run_ids) for table in tables]
    complete = set.intersection(*answering) if answering else set()
    current = list(pools.current_runs(study))
    runs = [run for run in current if run.pk in complete]
    return RunSet(
        runs, [run for run in current if run.pk not in complete], [topic for topic, _ in asked], tables
    )
