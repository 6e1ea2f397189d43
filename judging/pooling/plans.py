"""Writing plans to the database, some topics at a time and in a fixed number of statements."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from django.utils import timezone

from cbir_common.batches import batched
from cbir_common.database import turns
from cbir_common.database.statements import execute
from cbir_common.jobs.work import Work
from judging.judgments.models import Assignment, PoolItem
from judging.judgments.turns import SERVED, Turn
from judging.scoring.models import Plan
from judging.scoring.pool_state import PlanRecord, PoolState
from judging.studies.locks import lock_topics
from judging.studies.models import Study, Topic

AHEAD_OF_ALL = -1.0
TOPICS_AT_ONCE, IMAGES_AT_ONCE = 25, 1500
CUTOFFS_AT_ONCE = 500


def writing(work: Work) -> AbstractContextManager[Any]:
    """Unlike `work.batch`, it never makes the job start over, which would repeat what all topics share."""
    turns.give_way()
    return work.transaction()


def in_batches(places: Sequence[int], states: Sequence[PoolState]) -> Iterator[list[int]]:
    batch: list[int] = []
    images = 0
    for at in places:
        batch.append(at)
        images += len(states[at].image_ids)
        if len(batch) == TOPICS_AT_ONCE or images >= IMAGES_AT_ONCE:
            yield batch
            batch, images = [], 0
    if batch:
        yield batch


def locked_versions(topic_ids: Sequence[int]) -> dict[int, int]:
    """Of the topics that still exist. The queue takes the same locks, so it hands out no page meanwhile."""
    present = lock_topics(topic_ids)
    return dict.fromkeys(present, 0) | dict(
        Plan.objects.filter(topic__in=present).values_list("pk", "version")
    )


def handed_out(topic_ids: Sequence[int]) -> dict[int, list[int]]:
    served = defaultdict(list)
    for pk, image_id in Assignment.objects.filter(topic__in=topic_ids).values_list("topic", "item__image"):
        served[pk].append(image_id)
    return served


def next_row(
    topic_id: int, versions: Mapping[int, int], state: PoolState, record: PlanRecord, recipe: str
) -> Plan:
    version = versions[topic_id] + 1
    return Plan(
        topic_id=topic_id, version=version, recipe=recipe, judged=state.judged, arrays=record.packed()
    )


def store(planned: Sequence[tuple[Plan, PlanRecord]]) -> None:
    """The caller holds their topics' locks."""
    fields = ["version", "recipe", "judged", "arrays"]
    plans = [plan for plan, _ in planned]
    Plan.objects.bulk_create(plans, update_conflicts=True, update_fields=fields, unique_fields=["topic"])
    # Images that have a label and want more assessors come first, so that each page is finished.
    labelled = PoolItem.objects.filter(topic__in=[plan.pk for plan in plans], label__isnull=False)
    labelled.filter(needed__gt=0).update(priority=AHEAD_OF_ALL)
    places = [
        (place, plan.pk, image_id)
        for plan, record in planned
        for place, image_id in enumerate(record.image_ids[record.order].tolist())
    ]
    for part in batched(places):
        sql = f"""UPDATE judging_poolitem SET priority = places.column1
            FROM (VALUES {", ".join(["(%s, %s, %s)"] * len(part))}) AS places
            WHERE topic_id = places.column2 AND image_id = places.column3"""
        execute(sql, [number for row in part for number in row])


def set_cutoffs(work: Work, study: Study, cutoffs: Mapping[int, float]) -> None:
    by_value = defaultdict(list)
    for pk, cutoff in study.topics.values_list("pk", "cutoff"):
        if cutoffs.get(pk, cutoff) != cutoff:
            by_value[cutoffs[pk]].append(pk)
    # Raised first, so that the queue never looks empty in between.
    for cutoff in sorted(by_value, reverse=True):
        for topic_ids in batched(by_value[cutoff], CUTOFFS_AT_ONCE):
            with writing(work):
                Topic.objects.filter(pk__in=lock_topics(topic_ids)).update(cutoff=cutoff)


def set_turns(work: Work, study: Study, sizes: Mapping[int, int]) -> None:
    """`sizes` is in the order of the turns. A topic whose page is still being judged waits at the back."""
    leased = Assignment.objects.filter(topic__in=list(sizes), verdict="", lease_ends__gt=timezone.now())
    with writing(work):
        present, busy = set(lock_topics(list(sizes))), set(leased.values_list("topic", flat=True))
        study.turns.all().delete()
        Turn.objects.bulk_create(
            (
                Turn(topic_id=pk, study=study, place=place + (pk in busy) * SERVED / 2, size=size)
                for place, (pk, size) in enumerate(sizes.items())
                if pk in present
            ),
            ignore_conflicts=True,
        )
