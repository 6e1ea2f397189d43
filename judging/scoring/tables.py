"""Reading topics' tables from the database, and keeping each in memory until its revision moves."""

import json
import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from django.db.models import Aggregate, BigIntegerField, F, Q, TextField
from django.db.models.functions import Cast

from cbir_common.batches import SQL_LIST_SIZE
from cbir_common.memory import Cache
from judging.judgments.models import PoolItem
from judging.runs.pools import IMAGE_ID
from judging.runs.residuals import training_images
from judging.scoring.blocks import Block, blocks_of
from judging.scoring.topic_tables import Codes, Ids, TopicTable
from judging.studies.models import Study, Topic
from judging.studies.truths import NO_TRUTH, Truth, truths_of

KEPT = Cache(most_bytes=256 << 20)
"""In each process, for all studies and snapshots together."""
GRADE_BITS = 3


@dataclass
class Kept:
    """What is in memory of one study or snapshot."""

    tables: dict[int, TopicTable] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    size: int = 0
    loading: threading.Lock = field(default_factory=threading.Lock)

    def weigh(self) -> int:
        """What was computed is dropped once it alone is over the limit."""
        computed = sum(block.remembered_bytes for block in self.blocks)
        if computed > KEPT.most_bytes:
            for block in self.blocks:
                block.forget()
        return sum(table.nbytes for table in list(self.tables.values())) + computed


def _key(study: Study) -> Hashable:
    return study.pk, study.created, len(study.scale), study.threshold


def tables_of(study: Study, topics: Sequence[Topic]) -> list[TopicTable]:
    """Five queries when any topic has changed, and none otherwise."""
    kept = KEPT.get(_key(study), Kept)
    tables = _current(study, kept, {topic.pk: topic.revision for topic in topics})
    KEPT.weigh(_key(study), kept, kept.size)
    return tables


def table_of(topic: Topic) -> TopicTable:
    return tables_of(topic.study, [topic])[0]


def blocks_of_study(study: Study) -> list[Block]:
    """Its topics that have queries. Requests for one study take turns, so that only the first reads it."""
    kept = KEPT.get(_key(study), Kept)
    with kept.loading:
        tables = _current(study, kept, dict(study.topics.values_list("pk", "revision")))
        if len(kept.tables) > len(tables):
            kept.tables = {table.topic_id: table for table in tables}
        kept.blocks = blocks = blocks_of([table for table in tables if table.query_ids], kept.blocks)
        kept.size = kept.weigh()
    KEPT.weigh(_key(study), kept, kept.size)
    return blocks


def _current(study: Study, kept: Kept, revisions: Mapping[int, int]) -> list[TopicTable]:
    known = kept.tables
    stale = {pk: at for pk, at in revisions.items() if pk not in known or known[pk].revision != at}
    loaded = _load(study, stale) if stale else {}
    kept.size += sum(table.nbytes - (known[pk].nbytes if pk in known else 0) for pk, table in loaded.items())
    known.update(loaded)
    return [loaded.get(pk) or known[pk] for pk in revisions]


class Joined(Aggregate):
    """A group's numbers as one text, which is several times faster to fetch than a row for each."""

    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="STRING_AGG((%(expressions)s)::text, ',')")


def _load(study: Study, revisions: Mapping[int, int]) -> dict[int, TopicTable]:
    """The revisions were read first, so a table is never older than the revision that it is kept under."""
    topics = study.topics.filter(Q(pk__in=revisions) if len(revisions) <= SQL_LIST_SIZE else Q())
    lists = ("run_ids", "incomplete_run_ids", "query_ids", "own_images")
    texts = (Cast(f"pool__{name}", TextField()) for name in lists)
    pools = {pk: row for pk, *row in topics.values_list("pk", "title", "pool__depth", "pool__images", *texts)}
    truths = truths_of(topics)
    labels, unlabelled = _labels(study, topics, truths), (np.empty(0, np.int64), np.empty(0, np.int8))
    # Most topics have the very same lists, and then share them.
    parsed = cache(lambda text: json.loads(text or "[]"))
    scale, tables = (study.threshold, len(study.scale) - 1), {}
    for pk, revision in revisions.items():
        title, depth, ranked, *stored = pools.get(pk) or ["", *[None] * 6]
        runs, incomplete, queries, own = map(parsed, stored)
        images = np.frombuffer(ranked or b"", IMAGE_ID).reshape(len(runs), len(queries), depth or study.depth)
        labelled, grades = labels.get(pk, unlabelled)
        truth = truths.get(pk, NO_TRUTH)
        tables[pk] = TopicTable(
            pk, runs, incomplete, queries, own, images, labelled, grades, *scale, title, revision, truth
        )
    return tables


def _labels(study: Study, topics: Any, truths: Mapping[int, Truth]) -> dict[int, tuple[Ids, Codes]]:
    items = PoolItem.objects.filter(topic__in=topics.values("pk"), grade__isnull=False)
    packed = Joined(Cast("image", BigIntegerField()) * (1 << GRADE_BITS) + F("grade"))
    withdrawn = np.sort(np.array(study.withdrawn_images.values_list("pk", flat=True), np.int64))
    training, labels = training_images(study.pk), {}
    for pk, text in items.values_list("topic").annotate(packed=packed):
        both = np.fromstring(text, np.int64, sep=",")
        both.sort()
        if left_out := [*training.get(pk, ()), *truths.get(pk, NO_TRUTH).ignored]:
            both = both[~np.isin(both >> GRADE_BITS, left_out)]
        if len(withdrawn):
            both = both[withdrawn.take(withdrawn.searchsorted(ids := both >> GRADE_BITS), mode="clip") != ids]
        labels[pk] = both >> GRADE_BITS, (both & ((1 << GRADE_BITS) - 1)).astype(np.int8)
    return labels
