"""Handing out work in leased pages, so that each image meets exactly as many assessors as it needs."""

import math
import uuid
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from cbir_common.batches import batched
from cbir_common.errors import Deleted
from judging.judgments import statements, tiles, work
from judging.judgments.models import Assignment, Judgment, PoolItem, Source
from judging.judgments.turns import take_turn
from judging.judgments.work import Progress
from judging.studies.locks import lock
from judging.studies.models import Study, Topic

PAGE_SIZE = 24
GOLD_PER_PAGE = 2
LEASE = timedelta(minutes=30)


def items_in(study_id: int) -> QuerySet[PoolItem]:
    """Pooled or not, without the withdrawn images."""
    withdrawn = Study.withdrawn_images.through.objects.filter(study=study_id).values("image")
    return PoolItem.objects.filter(topic__study=study_id).exclude(image__in=withdrawn)


def wanting() -> QuerySet[PoolItem]:
    """Those that need an assessor, within the budget."""
    return PoolItem.objects.filter(pooled=True, needed__gt=0, priority__lt=F("topic__cutoff"))


def _open_leases() -> QuerySet[Assignment]:
    return Assignment.objects.filter(verdict="", lease_ends__gt=timezone.now())


def held(now: datetime) -> QuerySet[Assignment]:
    """Judged, or still leased."""
    return Assignment.objects.filter(~Q(verdict="") | Q(lease_ends__gt=now))


def judged_by(user: User, topic: Topic) -> QuerySet[Assignment]:
    return topic.assignments.filter(assessor=user).exclude(verdict="")


@transaction.atomic
def _next_page_id(user: User, topic: Topic, showing: Sequence[uuid.UUID]) -> uuid.UUID | None:
    lock(topic)
    if unfinished := [page for page in work.unfinished_pages(user.pk, topic.pk) if page not in showing]:
        return unfinished[0]
    if not (wanted := work.next_items(user.pk, topic.pk, PAGE_SIZE)):
        return None
    size = min(take_turn(topic.pk) or PAGE_SIZE, PAGE_SIZE)
    tests = work.gold_items(user.pk, topic.pk, math.ceil(GOLD_PER_PAGE * size / PAGE_SIZE))
    return lease(user, topic, wanted[: min(size, PAGE_SIZE - len(tests))] + tests)


def _tiles(page: uuid.UUID | None) -> QuerySet[Assignment]:
    # Tokens are random, so their order says nothing about an image.
    return Assignment.objects.filter(page=page).order_by("token") if page else Assignment.objects.none()


def next_page(user: User, topic: Topic, showing: Sequence[uuid.UUID] = ()) -> list[Assignment]:
    """An unfinished page that the browser is not `showing`, or else a new one, in shuffled order."""
    return list(_tiles(_next_page_id(user, topic, showing)))


def page_for(user: User, topic: Topic, showing: Sequence[uuid.UUID] = ()) -> dict[str, Any]:
    """The same page, as an assessor's browser or script is told of it."""
    page = _next_page_id(user, topic, showing)
    done = work.progress(user.pk, [topic.pk]).get(topic.pk, Progress())
    return {
        "page": page,
        "tiles": tiles.described(_tiles(page)),
        "judged": done.judged,
        "left": done.left,
        "version": topic.criteria_version,
    }


def page_onward(user: User, topic: Topic, showing: Sequence[uuid.UUID]) -> tuple[Topic, dict[str, Any], int]:
    """The page that follows those `showing`, its topic, and how many topics are left if that is counted.

    A sampling study moves on after each page, and any other when a topic has run dry.
    """
    if showing and (found := _first_page(user, topic, work.next_in_turn(user.pk, topic.study_id), showing)):
        return found[0], found[1], 0
    if (page := page_for(user, topic, showing))["page"]:
        return topic, page, 0
    ids = work.open_topics(user.pk, [topic.study_id])[topic.study_id]
    at = bisect_right(ids, topic.pk)
    others = [pk for pk in ids[at:] + ids[:at] if pk != topic.pk]
    return _first_page(user, topic, others, showing) or (topic, page, 0)


def _first_page(
    user: User, topic: Topic, topic_ids: Sequence[int], showing: Sequence[uuid.UUID]
) -> tuple[Topic, dict[str, Any], int] | None:
    for passed, pk in enumerate(topic_ids):
        # A colleague may have been quicker, or the browser holds all that is left of it.
        with suppress(Topic.DoesNotExist, Deleted):
            if (page := page_for(user, one := topic.study.topics.get(pk=pk), showing))["page"]:
                return one, page, len(topic_ids) - passed
    return None


def lease(
    user: User, topic: Topic, item_ids: Sequence[int], *, audit: bool = False, period: timedelta = LEASE
) -> uuid.UUID:
    page = uuid.uuid4()
    statements.assign(user.pk, topic.pk, item_ids, page, timezone.now() + period, audit)
    return page


@transaction.atomic
def renew(user: User, study: Study, pages: Sequence[uuid.UUID]) -> None:
    ends = timezone.now() + LEASE
    _open_leases().filter(assessor=user, topic__study=study, page__in=pages, lease_ends__lt=ends).update(
        lease_ends=ends
    )


def release(user: User, study: Study) -> None:
    _open_leases().filter(assessor=user, topic__study=study).update(lease_ends=timezone.now())


def recall(study: Study, image_id: int) -> None:
    """Takes an image out of the pages that hold it unjudged."""
    _take_back(_open_leases().filter(topic__study=study, item__image=image_id))


def recall_needless(topic: Topic) -> None:
    """The same for the images that have got all their verdicts from elsewhere."""
    _take_back(_open_leases().filter(topic=topic, audit=False, item__needed=0, item__gold=False))


def recall_from(user_id: int, item_ids: Sequence[int]) -> None:
    """The same for some images of one assessor."""
    for some in batched(item_ids):
        _take_back(_open_leases().filter(assessor=user_id, item__in=some))


def _take_back(leases: QuerySet[Assignment]) -> None:
    leases.update(lease_ends=timezone.now(), page=uuid.uuid4())


def start_over(topic: Topic) -> None:
    """Gold answers were given under the old criteria too, so they go with the rest."""
    topic.assignments.update(verdict="", judged=None, lease_ends=timezone.now())
    topic.items.filter(gold=True).update(gold=False)


def is_starting_over(user: User, topic: Topic) -> bool:
    """Whether a send-back has voided the person's work here, and they have done none since."""
    if topic.counts_from <= 1 or judged_by(user, topic).exists():
        return False
    voided = Judgment.objects.filter(item__topic=topic, criteria_version__lt=topic.counts_from)
    return voided.filter(assessor=user, source=Source.BLIND).exists()
