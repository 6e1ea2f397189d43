"""Neighbouring topics joined into whole arrays, so that scoring takes no step of Python for each topic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from cbir_common.memory import Remembering
from judging.evaluation.rankings import NOTHING, UNJUDGED, Rankings
from judging.scoring.topic_tables import Codes, Ids, TopicTable, distinct, look_up
from judging.studies.truths import NO_TRUTH, Truth

MOST_RESULTS = 25_000
"""In a block of several topics. A label makes its whole block be scored again, in about a millisecond."""


@dataclass(frozen=True)
class Keys:
    """A block's images, each numbered as topic × `stride` + image, so that one search serves all topics."""

    stride: int
    ranked: Ids
    """(runs, queries, depth), with 0 for no image."""
    labelled: Ids
    grades: Codes
    own: Ids
    owner: Ids
    """For each of `own`, its query."""


@dataclass(frozen=True)
class Counts:
    labels: Codes
    """(runs, queries, depth) grades, UNJUDGED and NOTHING."""
    by_query: Ids
    """(queries, grades), the highest first, without each query's own images."""
    by_topic: Ids
    """(6, topics): queries, labels, relevant labels, pooled images, those with a label, and own images."""


@dataclass(frozen=True, eq=False)
class Block(Remembering):
    """Its tables have the same runs and depth. Queries are in their order, along the second axis."""

    tables: list[TopicTable]

    @property
    def run_ids(self) -> list[int]:
        return self.tables[0].run_ids

    @cached_property
    def complete_run_ids(self) -> set[int]:
        return set(self.run_ids).difference(*(table.incomplete_run_ids for table in self.tables))

    @cached_property
    def query_ids(self) -> Ids:
        return np.fromiter(chain.from_iterable(table.query_ids for table in self.tables), np.int64)

    @cached_property
    def topic_ids(self) -> Ids:
        return np.array([table.topic_id for table in self.tables], np.int64)

    @cached_property
    def topic_of_query(self) -> Ids:
        return np.repeat(np.arange(len(self.tables)), [len(table.query_ids) for table in self.tables])

    @cached_property
    def truths(self) -> list[Truth]:
        return [table.truth for table in self.tables if table.truth != NO_TRUTH]

    def keys(self) -> Keys:
        tables, topics = self.tables, self.topic_of_query
        images = np.concatenate([table.images for table in tables], axis=1)
        labelled = np.concatenate([table.labelled for table in tables])
        of_queries = [own for table in tables for own in table.own_images]
        own = np.fromiter(chain.from_iterable(of_queries), np.int64)
        owner = np.repeat(np.arange(len(topics)), list(map(len, of_queries)))
        stride = 1 + max(int(ids.max(initial=0)) for ids in (images, labelled, own))
        labelled += np.repeat(np.arange(len(tables)) * stride, [len(table.labelled) for table in tables])
        ranked = np.where(images > 0, images + topics[:, None] * stride, 0) if len(tables) > 1 else images
        grades = np.concatenate([table.grades for table in tables])
        return Keys(stride, ranked, labelled, grades, own + topics[owner] * stride, owner)

    @property
    def counts(self) -> Counts:
        return self.remember("counts", self._count)

    def _count(self) -> Counts:
        keys, first, topics = self.keys(), self.tables[0], len(self.tables)
        scale = first.top_grade + 1

        def tally(rows: Ids, grades: Codes, count: int) -> Ids:
            cells = (rows * scale + first.top_grade - grades)[grades >= 0]
            return np.bincount(cells, minlength=count * scale).reshape(count, scale)

        labels = np.where(
            keys.ranked == 0, np.int8(NOTHING), look_up(keys.labelled, keys.grades, keys.ranked)
        )
        totals = tally(keys.labelled // keys.stride, keys.grades, topics)
        own = tally(keys.owner, look_up(keys.labelled, keys.grades, keys.own), len(self.topic_of_query))
        pool = distinct(keys.ranked)
        pooled_in, judged = pool // keys.stride, look_up(keys.labelled, keys.grades, pool) >= 0
        by_topic = [
            np.bincount(self.topic_of_query, minlength=topics),
            totals.sum(axis=1),
            totals[:, : scale - first.threshold].sum(axis=1),
            np.bincount(pooled_in, minlength=topics),
            np.bincount(pooled_in[judged], minlength=topics),
            np.bincount(keys.own // keys.stride, minlength=topics),
        ]
        return Counts(labels, totals[self.topic_of_query] - own, np.array(by_topic))

    @cached_property
    def relevant(self) -> Ids:
        """(queries,) R."""
        first = self.tables[0]
        return self.counts.by_query[:, : first.top_grade + 1 - first.threshold].sum(axis=1)

    @cached_property
    def scored(self) -> np.ndarray:
        """(queries,) whether its topic has any label."""
        return self.counts.by_topic[1, self.topic_of_query] > 0

    @cached_property
    def unjudged(self) -> Ids:
        """(queries,) its topic's pooled images without a label."""
        return (self.counts.by_topic[3] - self.counts.by_topic[4])[self.topic_of_query]

    def rankings(self) -> Rankings:
        """One row for each run and query, the queries of a run together."""
        return self._rankings(self.counts.labels)

    def ideal(self, lowest: int) -> Rankings:
        """One row for each query: its images from the highest grade down to `lowest`, cut at the depth."""
        first = self.tables[0]
        ends, ranks = self.counts.by_query.cumsum(axis=1), np.arange(first.images.shape[2])
        grades = first.top_grade - np.count_nonzero(ranks >= ends[:, :, None], axis=1)
        return self._rankings(np.where(grades >= lowest, grades, NOTHING).astype(np.int8)[None])

    def _rankings(self, labels: Codes) -> Rankings:
        runs, _, depth = labels.shape
        own = np.tile([bool(own) for table in self.tables for own in table.own_images], runs).astype(bool)
        counts = np.tile(self.counts.by_query, (runs, 1))
        rankings = Rankings.graded(labels.reshape(-1, depth), counts, self.tables[0].threshold)
        return replace(rankings, own_left_out=own)

    def extremes(self, known: Rankings) -> Iterator[Rankings]:
        """Its rankings with all unjudged results at the lowest or the highest grade, and R likewise."""
        unjudged = np.tile(self.unjudged, len(self.run_ids))[:, None]
        ends = 0, self.tables[0].top_grade
        for grade in ends:
            label = np.where(known.label == UNJUDGED, np.int8(grade), known.label)
            for counted_as in ends:
                more = unjudged * (known.grades == counted_as)
                yield replace(known, label=label, grade_counts=known.grade_counts + more)


def blocks_of(tables: list[TopicTable], earlier: Sequence[Block] = ()) -> list[Block]:
    """An earlier block of the very same tables is used again, with all that it remembers."""
    if list(chain.from_iterable(block.tables for block in earlier)) == tables:
        return list(earlier)
    known = {block.tables[0]: block for block in earlier}
    blocks, start = [], 0
    while start < len(tables):
        block = known.get(tables[start])
        if not (block and block.tables == tables[start : start + len(block.tables)] and _is_full(block)):
            fresh = tables[start : _end(tables, start)]
            block = block if block and block.tables == fresh else Block(fresh)
        blocks.append(block)
        start += len(block.tables)
    return blocks


def _is_full(block: Block) -> bool:
    """Small blocks are joined anew, or a study that grows a topic at a time would end with one each."""
    runs, _, depth = block.tables[0].images.shape
    return 2 * runs * depth * len(block.query_ids) > MOST_RESULTS


def _end(tables: list[TopicTable], start: int) -> int:
    first, results = tables[start], 0
    for at in range(start, len(tables)):
        table = tables[at]
        results += table.images.size
        alike = table.run_ids == first.run_ids and table.images.shape[2] == first.images.shape[2]
        if at > start and (results > MOST_RESULTS or not alike):
            return at
    return len(tables)
