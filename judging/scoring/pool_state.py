"""A study's pools, labels and plans, as the arrays that `judging.evaluation.pooling` takes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
from django.db.models import Q

from cbir_common.batches import SQL_LIST_SIZE
from judging.evaluation.pooling.pool import UNJUDGED, Floats, Integers, Pool
from judging.evaluation.pooling.sample import Progress, Sample
from judging.judgments.models import PoolItem
from judging.scoring.models import Plan
from judging.scoring.run_sets import RunSet
from judging.scoring.topic_tables import TopicTable


@dataclass(frozen=True)
class PlanRecord:
    """What a Plan row holds."""

    image_ids: Integers
    order: Integers
    """Positions in `image_ids`. An image's place here is its priority."""
    sample: Sample
    looks: Floats | None

    def packed(self) -> bytes:
        arrays = {"image_ids": self.image_ids, "order": self.order, **vars(self.sample)}
        if self.looks is not None:
            arrays["looks"] = self.looks.astype(np.float16)
        np.savez(buffer := BytesIO(), **arrays)
        return buffer.getvalue()

    @classmethod
    def unpacked(cls, data: bytes | memoryview) -> "PlanRecord":
        with np.load(BytesIO(data)) as arrays:
            sample = Sample(*(arrays[field.name] for field in fields(Sample)))
            return cls(arrays["image_ids"], arrays["order"], sample, arrays.get("looks"))


@dataclass(frozen=True)
class PoolState:
    image_ids: Integers
    progress: Progress
    plan: Plan | None
    record: PlanRecord | None

    @property
    def judged(self) -> int:
        return int(np.count_nonzero(self.progress.labels != UNJUDGED))


def digest(parts: Iterable[Any]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return hashed.hexdigest()[:12]


def pool_of(run_set: RunSet, table: TopicTable, looks: Floats | None = None) -> Pool:
    ids, rows = table.pool, run_set.rows(table)

    def rankings() -> Integers:
        images = table.images[rows]
        return np.where(images > 0, np.searchsorted(ids, images), -1)

    outside = np.setdiff1d(table.labelled[table.relevant], ids)
    return Pool(
        table.remember(("positions", *rows), rankings),
        len(ids),
        np.array([len(outside) - np.isin(own, outside).sum() for own in table.own_images]),
        np.array([np.isin(ids, own) for own in table.own_images]) if any(table.own_images) else None,
        looks,
    )


def states_of(run_set: RunSet) -> list[PoolState]:
    """One for each topic of a run set that has runs, in two queries."""
    ids = run_set.topic_ids.tolist()
    topics = Q(topic__in=ids) if len(ids) <= SQL_LIST_SIZE else Q(topic__study=run_set.study_id)
    plans = {plan.pk: plan for plan in Plan.objects.filter(topics)}
    undecided = defaultdict(list)
    passed_over = PoolItem.objects.filter(topics, label=None, needed=0)
    for topic_id, image_id in passed_over.values_list("topic", "image"):
        undecided[topic_id].append(image_id)

    def remembered(table: TopicTable) -> PoolState:
        plan, ids = plans.get(table.topic_id), undecided[table.topic_id]
        key = "state", tuple(run_set.rows(table)), plan and plan.version, frozenset(ids)
        return table.remember(key, partial(_state, run_set, table, plan, ids))

    return [remembered(table) for table in run_set.tables]


def _state(run_set: RunSet, table: TopicTable, plan: Plan | None, undecided_ids: list[int]) -> PoolState:
    ids, labels = table.pool, table.codes(table.pool)
    undecided = np.isin(ids, undecided_ids) & (labels == UNJUDGED)
    labels[undecided] = 0
    record = PlanRecord.unpacked(plan.arrays) if plan else None
    sample = record.sample.moved(record.image_ids, ids) if record else Sample.empty(len(ids))
    looks = record.looks if record and np.array_equal(record.image_ids, ids) else None
    return PoolState(ids, Progress(pool_of(run_set, table, looks), labels, sample, undecided), plan, record)
