"""A study's pools, labels and plans, as the arrays that `judging.evaluation.pooling` takes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from io import BytesIO
from itertools import repeat
from typing import Any

import numpy as np
from django.db.models import Q

from cbir_common.batches import SQL_LIST_SIZE
from judging.evaluation.pooling.pool import UNJUDGED, Floats, Integers, Pool
from judging.evaluation.pooling.sample import Progress, Sample
from judging.guesses.models import Guesser
from judging.guesses.reading import guesses_of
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
    known: int = 0
    """The labels in the whole study when it was made."""

    def packed(self) -> bytes:
        arrays = {"image_ids": self.image_ids, "order": self.order, "known": self.known, **vars(self.sample)}
        if self.looks is not None:
            arrays["looks"] = self.looks.astype(np.float16)
        np.savez(buffer := BytesIO(), **arrays)
        return buffer.getvalue()

    @classmethod
    def unpacked(cls, data: bytes | memoryview) -> "PlanRecord":
        with np.load(BytesIO(data)) as arrays:
            sample = Sample(*(arrays[field.name] for field in fields(Sample)))
            return cls(
                arrays["image_ids"], arrays["order"], sample, arrays.get("looks"), int(arrays.get("known", 0))
            )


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


def guesses_in(tables: Sequence[TopicTable], guessers: Sequence[Guesser]) -> list[Floats]:
    """For each topic, (guessers, pooled images). A change of guesses raises their topic's revision."""
    key = "guesses", *(one.pk for one in guessers)
    loaded = guesses_of(guessers, {one.topic_id: one.pool for one in tables if not one.remembers(key)})

    def read(table: TopicTable) -> Floats:
        pk = table.topic_id
        return loaded[pk] if pk in loaded else guesses_of(guessers, {pk: table.pool})[pk]

    return [table.remember(key, partial(read, table)) for table in tables]


def _relevant_elsewhere(table: TopicTable) -> Integers:
    """(queries, grades from 1 up): the labels outside the pool, without each query's own images."""
    outside = (table.grades > 0) & (len(table.labelled) > table.pool_judged)
    if not outside.any():
        return np.zeros((len(table.query_ids), table.top_grade), int)
    outside &= ~np.isin(table.labelled, table.pool)
    ids, grades = table.labelled[outside], table.grades[outside] - 1
    return np.array(
        [np.bincount(grades[~np.isin(ids, own)], minlength=table.top_grade) for own in table.own_images]
    )


def pool_of(
    run_set: RunSet, table: TopicTable, looks: Floats | None = None, guesses: Floats | None = None
) -> Pool:
    ids, rows = table.pool, run_set.rows(table)

    def rankings() -> Integers:
        images = table.images[rows]
        return np.where(images > 0, np.searchsorted(ids, images), -1)

    return Pool(
        table.remember(("positions", *rows), rankings),
        len(ids),
        _relevant_elsewhere(table),
        np.array([np.isin(ids, own) for own in table.own_images]) if any(table.own_images) else None,
        looks,
        guesses=guesses.T if guesses is not None and len(guesses) else None,
    )


def states_of(run_set: RunSet, guessers: Sequence[Guesser] = ()) -> list[PoolState]:
    """One for each topic of a run set that has runs, in three queries."""
    ids = run_set.topic_ids.tolist()
    topics = Q(topic__in=ids) if len(ids) <= SQL_LIST_SIZE else Q(topic__study=run_set.study_id)
    plans = {plan.pk: plan for plan in Plan.objects.filter(topics)}
    undecided = defaultdict(list)
    passed_over = PoolItem.objects.filter(topics, label=None, needed=0)
    for topic_id, image_id in passed_over.values_list("topic", "image"):
        undecided[topic_id].append(image_id)
    setting = [run.pk for run in run_set.runs], [one.pk for one in guessers]

    def remembered(table: TopicTable, guesses: Floats | None) -> PoolState:
        plan, ids = plans.get(table.topic_id), undecided[table.topic_id]
        key = "state", *map(tuple, setting), plan and plan.version, frozenset(ids)
        return table.remember(key, partial(_state, run_set, table, plan, ids, guesses))

    return list(
        map(remembered, run_set.tables, guesses_in(run_set.tables, guessers) if guessers else repeat(None))
    )


def _state(
    run_set: RunSet, table: TopicTable, plan: Plan | None, undecided_ids: list[int], guesses: Floats | None
) -> PoolState:
    ids, labels = table.pool, table.grades_of(table.pool)
    undecided = (labels == UNJUDGED) & (np.isin(ids, undecided_ids) if undecided_ids else False)
    labels[undecided] = 0
    record = PlanRecord.unpacked(plan.arrays) if plan else None
    sample = record.sample.moved(record.image_ids, ids) if record else Sample.empty(len(ids))
    looks = record.looks if record and np.array_equal(record.image_ids, ids) else None
    pool = pool_of(run_set, table, looks, guesses)
    return PoolState(ids, Progress(pool, labels, sample, undecided), plan, record)
