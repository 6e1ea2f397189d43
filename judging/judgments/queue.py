"""Handing out work in leased pages, so that each image meets exactly as many assessors as it needs."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Exists, F, Func, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from judging.judgments.models import Assignment, Judgment, PoolItem, Source
from judging.studies.locks import lock
from judging.studies.models import Study, Topic

PAGE_SIZE = 24
GOLD_PER_PAGE = 2
LEASE = timedelta(minutes=30)


@dataclass(frozen=True)
class Progress:
    judged: int = 0
    left: int = 0

    @property
    def total(self) -> int:
        return self.judged + self.left


def items_in(study: Study) -> QuerySet[PoolItem]:
    """Pooled or not, without the withdrawn images."""
    return PoolItem.objects.filter(topic__study=study).exclude(image__in=study.withdrawn_images.all())


def wanting(topics: Sequence[Topic]) -> QuerySet[PoolItem]:
    """Those that need an assessor, within the budget."""
    return PoolItem.objects.filter(
        topic__in=topics, pooled=True, needed__gt=0, priority__lt=F("topic__cutoff")
    )


def _open_leases() -> QuerySet[Assignment]:
    return Assignment.objects.filter(verdict="", lease_ends__gt=timezone.now())


def held() -> QuerySet[Assignment]:
    """Judged, or still leased."""
    return Assignment.objects.filter(~Q(verdict="") | Q(lease_ends__gt=timezone.now()))


def _unseen_by(user: User, items: QuerySet[PoolItem]) -> QuerySet[PoolItem]:
    """Without those that the person holds, has judged blind, or has judged on another page."""
    elsewhere = Judgment.objects.filter(
        assessor=user,
        source__in=(Source.OPEN, Source.ADJUDICATION),
        criteria_version__gte=OuterRef("topic__counts_from"),
    )
    last_word = elsewhere.filter(item=OuterRef("pk")).order_by("-pk").values("verdict")[:1]
    unheld = items.filter(~Exists(held().filter(assessor=user, item=OuterRef("pk"))))
    return unheld.alias(said=Subquery(last_word)).filter(Q(said__isnull=True) | Q(said="undone"))


def _available(user: User, topics: Sequence[Topic]) -> QuerySet[PoolItem]:
    topics = [topic for topic in topics if user.pk not in topic.study.set_aside]
    leases = _open_leases().filter(item=OuterRef("pk"), audit=False)
    leased = Subquery(
        leases.annotate(count=Func("pk", function="COUNT", output_field=PoolItem.needed.field)).values(
            "count"
        )
    )
    return _unseen_by(user, wanting(topics)).alias(leased=leased).filter(leased__lt=F("needed"))


def progress(user: User, topics: Sequence[Topic]) -> dict[int, Progress]:
    """By topic id. Colleagues share the pool, so what is left shrinks as they work too."""
    free = dict(_available(user, topics).values_list("topic").annotate(count=Count("*")))
    mine = Assignment.objects.filter(assessor=user, topic__in=topics).values_list("topic")
    judged = dict(mine.exclude(verdict="").annotate(count=Count("*")))
    leased = dict(mine.filter(verdict="", lease_ends__gt=timezone.now()).annotate(count=Count("*")))
    return {t.pk: Progress(judged.get(t.pk, 0), free.get(t.pk, 0) + leased.get(t.pk, 0)) for t in topics}


def next_page(user: User, topic: Topic, showing: Sequence[uuid.UUID] = ()) -> list[Assignment]:
    """An unfinished page that the browser is not `showing`, or else a new one, in shuffled order."""
    with transaction.atomic():
        lock(topic)
        mine = _open_leases().filter(assessor=user, topic=topic)
        unfinished = (
            mine.exclude(page__in=showing).order_by("lease_ends").values_list("page", flat=True).first()
        )
        page = unfinished or lease(user, topic, _choose(user, topic))
    # Tokens are random, so their order says nothing about an image.
    return sorted(Assignment.objects.filter(page=page), key=lambda assignment: assignment.token)


def page_for(user: User, topic: Topic, showing: Sequence[uuid.UUID] = ()) -> dict[str, Any]:
    """All that an assessor's browser or script is told."""
    tiles = next_page(user, topic, showing)
    done = progress(user, [topic])[topic.pk]
    return {
        "page": tiles[0].page if tiles else None,
        "tiles": [{"tile": tile.token, "verdict": tile.verdict} for tile in tiles],
        "judged": done.judged,
        "left": done.left,
        "version": topic.criteria_version,
    }


def _choose(user: User, topic: Topic) -> list[int]:
    tests = _choose_gold(user, topic) if topic.items.filter(gold=True).exists() else []
    queue = _available(user, [topic]).order_by("priority").values_list("pk", flat=True)
    work = list(queue[: PAGE_SIZE - len(tests)])
    return work + tests if work else []


def _choose_gold(user: User, topic: Topic) -> list[int]:
    gold = items_in(topic.study).filter(topic=topic, gold=True, label__isnull=False)
    return list(_unseen_by(user, gold).order_by("overlap_draw").values_list("pk", flat=True)[:GOLD_PER_PAGE])


def lease(
    user: User, topic: Topic, item_ids: Sequence[int], *, audit: bool = False, period: timedelta = LEASE
) -> uuid.UUID:
    """A lapsed assignment keeps its token, so that marks still on their way find it."""
    page, ends = uuid.uuid4(), timezone.now() + period
    Assignment.objects.bulk_create(
        [
            Assignment(item_id=item_id, topic=topic, assessor=user, page=page, lease_ends=ends, audit=audit)
            for item_id in item_ids
        ],
        update_conflicts=True,
        unique_fields=["item", "assessor"],
        update_fields=["page", "lease_ends", "audit"],
    )
    return page


def renew(user: User, topic: Topic, pages: Sequence[uuid.UUID]) -> None:
    ends = timezone.now() + LEASE
    _open_leases().filter(assessor=user, topic=topic, page__in=pages, lease_ends__lt=ends).update(
        lease_ends=ends
    )


def release(user: User, study: Study) -> None:
    _open_leases().filter(assessor=user, topic__study=study).update(lease_ends=timezone.now())


def recall(study: Study, image_id: int) -> None:
    """Takes an image out of the pages that hold it unjudged."""
    tiles = _open_leases().filter(topic__study=study, item__image=image_id)
    tiles.update(lease_ends=timezone.now(), page=uuid.uuid4())


def start_over(topic: Topic) -> None:
    """Gold answers were given under the old criteria too, so they go with the rest."""
    topic.assignments.update(verdict="", judged=None, lease_ends=timezone.now())
    topic.items.filter(gold=True).update(gold=False)
