"""Scoring a study's comparable runs on the labels so far. What users are shown is a `Scorecard`."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from cbir_common.batches import SQL_LIST_SIZE
from cbir_common.memory import Remembering
from judging.evaluation.measures import Measure
from judging.evaluation.measures.mpeg7 import cut_short
from judging.evaluation.rankings import NOTHING, Rankings
from judging.runs import pools, updates
from judging.runs.models import Run
from judging.scoring.blocks import Block, blocks_of
from judging.scoring.relabelling import relabelled
from judging.scoring.tables import blocks_of_study
from judging.scoring.topic_tables import Ids, TopicTable
from judging.studies.models import Study, Topic

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class TopicCounts:
    """Each is (topics,)."""

    queries: Ids
    labels: Ids
    relevant: Ids
    pool: Ids
    judged: Ids
    own_images: Ids

    @cached_property
    def started(self) -> NDArray[np.bool_]:
        """A topic without any label is left out of the scores."""
        return self.labels > 0

    @cached_property
    def unfound(self) -> NDArray[np.bool_]:
        """No run found anything for it, so judging will never give it a score."""
        return ~self.started & (self.pool == 0)

    @cached_property
    def incomplete(self) -> NDArray[np.bool_]:
        return self.started & (self.judged < self.pool)

    @cached_property
    def share(self) -> Scores:
        return self.judged / np.maximum(self.pool, 1)

    @cached_property
    def edges(self) -> Ids:
        """(topics + 1,): where each topic's queries begin."""
        return np.concatenate([[0], self.queries.cumsum()])


@dataclass(frozen=True, eq=False)
class RunSet(Remembering):
    """The runs that can be compared, and the topics that have queries, in the order of their ids."""

    study_id: int
    runs: list[Run]
    left_out: list[Run]
    """Current runs that do not answer every query."""
    tables: list[TopicTable]
    find_topics: Callable[[list[int]], Mapping[int, Topic]]
    earlier_blocks: Sequence[Block] = ()
    whole: "RunSet | None" = None
    """The run set that this one is a part of."""
    places: Ids | None = None
    """Where its topics are in that."""

    @cached_property
    def blocks(self) -> list[Block]:
        return blocks_of(self.tables, self.earlier_blocks)

    @cached_property
    def topics(self) -> list[Topic]:
        """Read only when asked for: 20,000 take longer than a page may. A table has the title."""
        found = self.find_topics(self.topic_ids.tolist())
        return [
            found.get(table.topic_id) or Topic(pk=table.topic_id, study_id=self.study_id, title=table.title)
            for table in self.tables
        ]

    def rows(self, table: TopicTable | Block) -> list[int]:
        """Where each of `runs` is along the first axis of the table's arrays."""
        at = {run_id: row for row, run_id in enumerate(table.run_ids)}
        return [at[run.pk] for run in self.runs]

    def _joined(self, part: Callable[[Block], Ids], *shape: int) -> Ids:
        return np.concatenate([np.empty((*shape, 0), np.int64), *map(part, self.blocks)], axis=-1)

    @cached_property
    def counts(self) -> TopicCounts:
        if self.whole:
            return TopicCounts(*self.whole._by_topic[:, self.places])
        return TopicCounts(*self._by_topic)

    @cached_property
    def _by_topic(self) -> Ids:
        return self._joined(lambda block: block.counts.by_topic, 6)

    @cached_property
    def topic_ids(self) -> Ids:
        return self._joined(lambda block: block.topic_ids)

    @cached_property
    def query_ids(self) -> Ids:
        return self._joined(lambda block: block.query_ids)

    @cached_property
    def topic_of_query(self) -> Ids:
        return np.repeat(np.arange(len(self.tables)), self.counts.queries)

    @cached_property
    def columns(self) -> Ids:
        """Of a part: where its queries are in the whole."""
        assert self.whole and self.places is not None
        shifts = self.whole.counts.edges[self.places] - self.counts.edges[:-1]
        return np.arange(len(self.topic_of_query)) + shifts[self.topic_of_query]

    @cached_property
    def relevant(self) -> Ids:
        """(queries,) R, without each query's own images."""
        return self.whole.relevant[self.columns] if self.whole else self._joined(lambda block: block.relevant)

    def _by_query(self, key: Hashable, compute: Callable[[Block], np.ndarray], *shape: int) -> Scores:
        """(..., runs, queries). Each block keeps its share, so only a changed one computes it again."""
        if self.whole:
            return self.whole._by_query(key, compute, *shape).take(self.columns, axis=-1)

        def join() -> Scores:
            parts = (
                block.remember(key, partial(compute, block)).take(self.rows(block), axis=-2)
                for block in (self.blocks if self.runs else ())
            )
            start = np.empty((*shape, len(self.runs), 0 if self.runs else len(self.query_ids)))
            return np.concatenate([start, *parts], axis=-1)

        return self.remember(key, join)

    def _most_relevant(self, measure: Measure) -> int:
        """All that a topic's scores depend on, besides its own table."""
        whole = self.whole or self
        return int(whole.relevant.max(initial=0)) if measure.family.uses_most_relevant else 0

    def _rankings(self, block: Block, most_relevant: int) -> Rankings:
        """They are large, so they last for a request and not with the block."""
        rankings = (self.whole or self).remember("rankings", dict[Block, Rankings])
        if block not in rankings:
            rankings[block] = block.rankings()
        return replace(rankings[block], most_relevant=most_relevant) if most_relevant else rankings[block]

    def _measured(self, measure: Measure, kind: str, compute: Callable[[Rankings], np.ndarray]) -> Scores:
        most = self._most_relevant(measure)

        def score(block: Block) -> Scores:
            shape = block.counts.labels.shape[:2]
            values = compute(self._rankings(block, most)) if block.scored.any() else np.zeros(shape)
            return np.where(block.scored, values.reshape(shape), np.nan)

        return self._by_query((kind, measure.name, most), score)

    def scores(self, measure: Measure) -> Scores:
        """(runs, queries). A topic without any label has no scores yet, so they are NaN."""
        return self._measured(measure, "scores", measure.per_query)

    def per_query(self, measure: Measure) -> list[Scores]:
        """`scores` as one array for each topic."""
        return np.split(self.scores(measure), self.counts.edges[1:], axis=1)[:-1]

    def per_topic(self, measure: Measure, scores: Scores | None = None) -> Scores:
        """(..., runs, topics), from the labels' scores or from others in their place."""
        scores, sizes = self.scores(measure) if scores is None else scores, self.counts.queries
        values = np.empty((*scores.shape[:-1], len(sizes)))
        for size in np.unique(sizes):
            columns = self.counts.edges[:-1][sizes == size, None] + np.arange(size)
            values[..., sizes == size] = measure.summarise_rows(scores.take(columns, axis=-1))
        return values

    def overall(self, measure: Measure) -> Scores:
        """(runs,), over all queries of the topics that have labels, as trec_eval averages."""
        return measure.summarise_rows(self.scores(measure))

    def extremes(self, measure: Measure) -> Scores:
        """(2, runs, queries): `scores` with the unjudged images all against each run, and all for it."""
        most = self._most_relevant(measure)

        def ends(block: Block) -> Scores:
            known, shape = self._rankings(block, most), block.counts.labels.shape[:2]
            unsure = block.scored & (block.unjudged > 0)
            cases = chain([known], block.extremes(known) if unsure.any() else ())
            values = np.array([measure.per_query(case).reshape(shape) for case in cases])
            # A query that is undefined in one case could end anywhere.
            undefined, (low, high) = np.isnan(values).any(axis=0), measure.family.bounds
            both = np.where(undefined, low, values.min(axis=0)), np.where(undefined, high, values.max(axis=0))
            return np.where(unsure, both, np.where(block.scored, values[0], np.nan))

        return self._by_query(("extremes", measure.name, most), ends, 2)

    def cut_short(self, measure: Measure) -> int:
        """How many rankings stop before the rank K of an MPEG-7 measure."""
        if not measure.family.uses_most_relevant:
            return 0
        return int(np.nansum(self._measured(measure, "short", partial(cut_short, measure))))

    def judged_share(self) -> Scores:
        """(runs, queries): the share of each ranking that has labels."""

        def share(block: Block) -> Scores:
            labels = block.counts.labels
            length = np.count_nonzero(labels != NOTHING, axis=2)
            return np.where(length, np.count_nonzero(labels >= 0, axis=2) / np.maximum(length, 1), 1.0)

        return self._by_query("judged", share)

    def lengths(self) -> Scores:
        """(runs, queries): the rank of each ranking's last result."""
        return self._by_query(
            "lengths", lambda block: self._rankings(block, 0).retrieved.reshape(len(block.run_ids), -1)
        )

    @property
    def pool_size(self) -> int:
        return int(self.counts.pool.sum())

    @property
    def pool_judged(self) -> int:
        return int(self.counts.judged.sum())

    @property
    def pool_share(self) -> float:
        return self.pool_judged / self.pool_size if self.pool_size else 0.0

    @property
    def provisional(self) -> bool:
        return self.pool_judged < self.pool_size

    @property
    def relevant_count(self) -> int:
        return int(self.counts.relevant.sum())

    def titles(self, places: Sequence[int] | Ids | None = None) -> list[str]:
        tables = self.tables if places is None else [self.tables[at] for at in np.asarray(places).tolist()]
        return [table.title for table in tables]

    def only(self, topic: Topic) -> "RunSet":
        return self.part(np.flatnonzero(self.topic_ids == topic.pk))

    def part(self, at: Sequence[int] | Ids) -> "RunSet":
        at = np.asarray(at, np.int64)
        tables, places = [self.tables[i] for i in at.tolist()], at if self.places is None else self.places[at]
        return replace(self, tables=tables, earlier_blocks=(), whole=self.whole or self, places=places)

    def with_rankings(self, runs: list[Run], images: Ids) -> "RunSet":
        """Other runs on the same labels. `images` is (runs, queries, depth), in the order of `query_ids`."""
        run_ids, parts = [run.pk for run in runs], np.split(images, self.counts.edges[1:-1], axis=1)
        tables = [table.with_rankings(run_ids, part) for table, part in zip(self.tables, parts, strict=False)]
        return RunSet(self.study_id, runs, [], tables, self.find_topics)

    def with_grades(self, topic_ids: Ids, image_ids: Ids, grades: np.ndarray) -> tuple["RunSet", int]:
        """With these grades in place of the study's labels, and how many labels that changes."""
        tables, changed = relabelled(self.blocks, topic_ids, image_ids, grades)
        return replace(self, tables=tables, earlier_blocks=self.blocks, whole=None, places=None), changed


def run_set_of(study: Study) -> RunSet:
    def find_topics(ids: list[int]) -> dict[int, Topic]:
        topics = study.topics.filter(pk__in=ids) if len(ids) <= SQL_LIST_SIZE else study.topics.all()
        return {topic.pk: topic for topic in topics}

    updates.require_settled(study)
    blocks = blocks_of_study(study)
    complete = set.intersection(*(block.complete_run_ids for block in blocks)) if blocks else set()
    current = list(pools.current_runs(study))
    updates.require_settled(study)
    runs, left_out = ([run for run in current if (run.pk in complete) == wanted] for wanted in (True, False))
    tables = list(chain.from_iterable(block.tables for block in blocks))
    return RunSet(study.pk, runs, left_out, tables, find_topics, blocks)
