"""A study's pools, labels and plans, as the arrays that `judging.evaluation.pooling` takes."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet

from cbir_common.batches import SQL_LIST_SIZE
from judging.evaluation.pooling.pool import UNJUDGED, Floats, Integers, Pool
from judging.evaluation.pooling.sample import Progress, Sample
from judging.guesses.models import Guesser
from judging.guesses.reading import guesses_of
from judging.judgments.models import Judgment, PoolItem, Source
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
    """One for each topic of a run set that has runs, in four queries."""

    def among(ids: list[int]) -> Q:
        return Q(topic__in=ids) if len(ids) <= SQL_LIST_SIZE else Q(topic__study=run_set.study_id)

    tables, topics = run_set.tables, among(run_set.topic_ids.tolist())
    plans = {plan.pk: plan for plan in Plan.objects.filter(topics)}
    undecided = _images_by_topic(PoolItem.objects.filter(topics, label=None, needed=0))
    setting = tuple(run.pk for run in run_set.runs), tuple(one.pk for one in guessers)

    def key(table: TopicTable) -> Hashable:
        plan = plans.get(table.topic_id)
        return "state", *setting, plan and plan.version, frozenset(undecided[table.topic_id])

    def unasked_in(ids: list[int]) -> dict[int, list[int]]:
        asked = Exists(Judgment.objects.filter(item=OuterRef("pk"), source=Source.BLIND))
        return _images_by_topic(PoolItem.objects.filter(among(ids), ~asked, pooled=True, label__isnull=False))

    changed = {one.topic_id for one in tables if one.topic_id in plans and not one.remembers(key(one))}
    unasked = unasked_in(list(changed))

    def state(table: TopicTable, guesses: Floats | None) -> PoolState:
        pk = table.topic_id
        known = unasked if pk in changed or pk not in plans else unasked_in([pk])
        return _state(run_set, table, plans.get(pk), undecided[pk], known[pk], guesses)

    guessed = guesses_in(tables, guessers) if guessers else [None] * len(tables)
    return [
        table.remember(key(table), partial(state, table, guesses))
        for table, guesses in zip(tables, guessed, strict=True)
    ]


def _images_by_topic(items: QuerySet[PoolItem]) -> dict[int, list[int]]:
    found = defaultdict(list)
    for topic_id, image_id in items.values_list("topic", "image"):
        found[topic_id].append(image_id)
    return found


def _state(
    run_set: RunSet,
    table: TopicTable,
    plan: Plan | None,
    undecided_ids: list[int],
    unasked_ids: list[int],
    guesses: Floats | None,
) -> PoolState:
    ids, labels = table.pool, table.grades_of(table.pool)
    undecided = (labels == UNJUDGED) & (np.isin(ids, undecided_ids) if undecided_ids else False)
    labels[undecided] = 0
    record = PlanRecord.unpacked(plan.arrays) if plan else None
    sample = record.sample.moved(record.image_ids, ids) if record else Sample.empty(len(ids))
    if unasked_ids:
        sample = sample.without_unasked(labels, np.isin(ids, unasked_ids))
    looks = record.looks if record and np.array_equal(record.image_ids, ids) else None
    pool = pool_of(run_set, table, looks, guesses)
    return PoolState(ids, Progress(pool, labels, sample, undecided), plan, record)
