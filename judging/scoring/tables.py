"""A topic's rankings joined with its labels, as arrays, kept in memory until its revision moves."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Aggregate, BigIntegerField, Case, TextField, When
from django.db.models.functions import Cast
from numpy.typing import NDArray

from cbir_common.memory import Remembering
from judging.evaluation.rankings import NOT_RELEVANT, NOTHING, RELEVANT, UNJUDGED, Rankings
from judging.judgments.models import PoolItem
from judging.runs import pools
from judging.runs.models import Pool
from judging.runs.residuals import training_images
from judging.studies.models import Study, Topic

KEPT_TOPICS = 4000


@dataclass(frozen=True)
class TopicTable(Remembering):
    topic_id: int
    run_ids: list[int]
    incomplete_run_ids: list[int]
    query_ids: list[int]
    own_images: list[list[int]]
    images: NDArray[np.int64]
    """(runs, queries, depth), with 0 after the end of a short ranking and for an unknown image."""
    labelled: NDArray[np.int64]
    """Every image with a label, pooled or not, ascending."""
    relevant: NDArray[np.bool_]
    """For each of `labelled`."""

    def codes(self, image_ids: NDArray[np.int64]) -> NDArray[np.int8]:
        # A table over the span of labelled ids, with an unjudged entry at each end for all ids beyond it.
        before, last = (self.labelled[0] - 1, self.labelled[-1]) if len(self.labelled) else (0, 0)
        by_id = np.full(last - before + 2, UNJUDGED, np.int8)
        by_id[self.labelled - before] = self.relevant
        return np.where(image_ids == 0, np.int8(NOTHING), by_id.take(image_ids - before, mode="clip"))

    @cached_property
    def labels(self) -> NDArray[np.int8]:
        return self.codes(self.images)

    @cached_property
    def pool(self) -> NDArray[np.int64]:
        ids = np.sort(self.images, axis=None)
        return ids[np.diff(ids, prepend=0) > 0]

    @cached_property
    def pool_judged(self) -> int:
        return int(np.count_nonzero(self.codes(self.pool) >= 0))

    @property
    def provisional(self) -> bool:
        return self.pool_judged < len(self.pool)

    @cached_property
    def relevant_count(self) -> int:
        return int(self.relevant.sum())

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """(queries, 2): the relevant and the not relevant labels, without each query's own images."""
        owner = np.repeat(np.arange(len(self.query_ids)), [len(own) for own in self.own_images])
        own = self.codes(np.array([image for images in self.own_images for image in images], np.int64))
        totals = {RELEVANT: self.relevant_count, NOT_RELEVANT: len(self.relevant) - self.relevant_count}
        left = [
            total - np.bincount(owner[own == code], minlength=len(self.query_ids))
            for code, total in totals.items()
        ]
        return np.stack(left, axis=1)

    def rankings(self, most_relevant: int = 0) -> Rankings:
        """One row for each run and query, the queries of a run together."""
        runs, _, depth = self.images.shape
        relevant, not_relevant = np.tile(self.counts, (runs, 1)).T
        own = np.tile([bool(images) for images in self.own_images], runs).astype(bool)
        labels = self.labels.reshape(-1, depth)
        return Rankings.of(labels, relevant, not_relevant, most_relevant=most_relevant, own_left_out=own)

    def extremes(self, most_relevant: int = 0) -> Iterator[Rankings]:
        """`rankings`, then with all unjudged results relevant or none, and R at its most or its least."""
        known, unjudged = self.rankings(most_relevant), len(self.pool) - self.pool_judged
        yield known
        for code in (NOT_RELEVANT, RELEVANT):
            for more in ([0, unjudged], [unjudged, 0]):
                label = np.where(known.label == UNJUDGED, np.int8(code), known.label)
                yield replace(known, label=label, grade_counts=known.grade_counts + more)


_kept: OrderedDict[int, tuple[Hashable, TopicTable]] = OrderedDict()
_lock = threading.Lock()


def tables_of(study: Study, topics: Sequence[Topic]) -> list[TopicTable]:
    """Three queries when any topic has changed, and none otherwise."""
    with _lock:
        stale = [topic for topic in topics if _kept.get(topic.pk, (None,))[0] != topic.stamp]
        for topic, table in zip(stale, _load(study, stale) if stale else [], strict=True):
            _kept[topic.pk] = topic.stamp, table
        for topic in topics:
            _kept.move_to_end(topic.pk)
        tables = [_kept[topic.pk][1] for topic in topics]
        while len(_kept) > KEPT_TOPICS:
            _kept.popitem(last=False)
        return tables


def table_of(topic: Topic) -> TopicTable:
    return tables_of(topic.study, [topic])[0]


class Joined(Aggregate):
    """A group's numbers as one text, which is several times faster to fetch than a row for each."""

    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="STRING_AGG((%(expressions)s)::text, ',')")


def _load(study: Study, topics: Sequence[Topic]) -> list[TopicTable]:
    stored = {pool.topic_id: pool for pool in Pool.objects.filter(topic__in=topics)}
    withdrawn = list(study.withdrawn_images.values_list("pk", flat=True))
    labelled = PoolItem.objects.filter(topic__in=topics, label__isnull=False)
    twice = Cast("image", BigIntegerField()) * 2
    packed = Joined(Case(When(label=True, then=twice + 1), default=twice))
    by_topic = dict(labelled.values_list("topic").annotate(packed=packed))
    training = training_images(study.pk)
    empty = Pool(
        run_ids=[], incomplete_run_ids=[], query_ids=[], own_images=[], depth=study.depth, images=b""
    )
    tables = []
    for topic in topics:
        pool = stored.get(topic.pk, empty)
        labels = np.sort(np.fromstring(by_topic.get(topic.pk, ""), np.int64, sep=","))
        images, relevant = np.divmod(labels[~np.isin(labels // 2, withdrawn + training.get(topic.pk, []))], 2)
        ranked = pool.run_ids, pool.incomplete_run_ids, pool.query_ids, pool.own_images, pools.images_of(pool)
        tables.append(TopicTable(topic.pk, *ranked, images, relevant.astype(bool)))
    return tables
