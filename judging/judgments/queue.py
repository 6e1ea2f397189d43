"""Handing out work in leased pages, so that each image meets exactly as many assessors as it needs."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, F, Func, IntegerField, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from judging.judgments import statements
from judging.judgments.compiled import compiled
from judging.judgments.models import RULINGS, Assignment, Judgment, PoolItem, Source, Verdict
from judging.studies.locks import lock
from judging.studies.models import Judge, Study, Topic

PAGE_SIZE = 24
FRONT = slice(PAGE_SIZE)
GOLD_PER_PAGE = 2
LEASE = timedelta(minutes=30)


@dataclass(frozen=True)
class Progress:
    judged: int = 0
    left: int = 0

    @property
    def total(self) -> int:
        return self.judged + self.left


def items_in(study_id: int) -> QuerySet[PoolItem]:
    """Pooled or not, without the withdrawn images."""
    withdrawn = Study.withdrawn_images.through.objects.filter(study=study_id).values("image")
    return PoolItem.objects.filter(topic__study=study_id).exclude(image__in=withdrawn)


def wanting() -> QuerySet[PoolItem]:
    """Those that need an assessor, within the budget."""
    return PoolItem.objects.filter(pooled=True, needed__gt=0, priority__lt=F("topic__cutoff"))


def _open_leases(now: datetime | None = None) -> QuerySet[Assignment]:
    return Assignment.objects.filter(verdict="", lease_ends__gt=now or timezone.now())


def held(now: datetime) -> QuerySet[Assignment]:
    """Judged, or still leased."""
    return Assignment.objects.filter(~Q(verdict="") | Q(lease_ends__gt=now))


def _count(rows: QuerySet[Any]) -> Subquery:
    return Subquery(rows.values(count=Func("pk", function="COUNT", output_field=IntegerField())))


def _unseen_by(user_id: int, items: QuerySet[PoolItem], now: datetime) -> QuerySet[PoolItem]:
    """Without those that the person holds, has judged blind, or has judged on another page."""
    elsewhere = Judgment.objects.filter(
        assessor=user_id,
        source__in=(Source.OPEN, *RULINGS),
        criteria_version__gte=OuterRef("topic__counts_from"),
    )
    last_word = elsewhere.filter(item=OuterRef("pk")).order_by("-pk").values("verdict")[:1]
    unheld = items.filter(~Exists(held(now).filter(assessor=user_id, item=OuterRef("pk"))))
    # Put as an exclusion, so that PostgreSQL expects most to pass, and stops when it has a page.
    said = Coalesce(Subquery(last_word), Value(Verdict.UNDONE.value))
    return unheld.alias(said=said).exclude(said__in=[one for one in Verdict.values if one != Verdict.UNDONE])


def _available(user_id: int, now: datetime) -> QuerySet[PoolItem]:
    leased = _count(_open_leases(now).filter(item=OuterRef("pk"), audit=False))
    aside = Judge.objects.filter(user=user_id, counts=False).values("study")
    return _unseen_by(user_id, wanting().exclude(topic__study__in=aside), now).filter(needed__gt=leased)


def _counts(user_id: int, topic_ids: list[int], now: datetime) -> QuerySet[Topic, tuple[int, int, int, int]]:
    mine = {"assessor": user_id, "topic": OuterRef("pk")}
    judged = _count(Assignment.objects.filter(**mine).exclude(verdict=""))
    leased = _count(_open_leases(now).filter(**mine))
    free = _count(_available(user_id, now).filter(topic=OuterRef("pk")))
    return Topic.objects.filter(pk__in=topic_ids).values_list("pk", judged, leased, free)


@compiled
def _counts_of_one(user_id: int, topic_id: int, now: datetime) -> QuerySet[Topic, tuple[int, int, int, int]]:
    return _counts(user_id, [topic_id], now)


def progress(user: User, topics: Sequence[Topic]) -> dict[int, Progress]:
    """By topic id. Colleagues share the pool, so what is left shrinks as they work too."""
    ids, now = [topic.pk for topic in topics], timezone.now()
    rows = _counts_of_one(user.pk, ids[0], now) if len(ids) == 1 else _counts(user.pk, ids, now)
    return {pk: Progress(judged, leased + free) for pk, judged, leased, free in rows}


def judged_by(user: User, topic: Topic) -> QuerySet[Assignment]:
    return topic.assignments.filter(assessor=user).exclude(verdict="")


@compiled
def _unfinished_pages(user_id: int, topic_id: int, now: datetime) -> QuerySet[Assignment, uuid.UUID]:
    mine = _open_leases(now).filter(assessor=user_id, topic=topic_id)
    return mine.order_by("lease_ends").values_list("page", flat=True)


@compiled
def _tiles(page: uuid.UUID) -> QuerySet[Assignment]:
    # Tokens are random, so their order says nothing about an image.
    return Assignment.objects.filter(page=page).order_by("token")


@transaction.atomic
def next_page(user: User, topic: Topic, showing: Sequence[uuid.UUID] = ()) -> list[Assignment]:
    """An unfinished page that the browser is not `showing`, or else a new one, in shuffled order."""
    lock(topic)
    unfinished = (
        page for page in _unfinished_pages(user.pk, topic.pk, timezone.now()) if page not in showing
    )
    return _tiles(next(unfinished, None) or lease(user, topic, _choose(user, topic)))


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


@compiled
def _work(user_id: int, topic_id: int, now: datetime) -> QuerySet[PoolItem, int]:
    queue = _available(user_id, now).filter(topic=topic_id).order_by("priority")
    return queue.values_list("pk", flat=True)[FRONT]


@compiled
def _gold(user_id: int, study_id: int, topic_id: int, now: datetime) -> QuerySet[PoolItem, int]:
    gold = items_in(study_id).filter(topic=topic_id, gold=True, label__isnull=False)
    return (
        _unseen_by(user_id, gold, now).order_by("overlap_draw").values_list("pk", flat=True)[:GOLD_PER_PAGE]
    )


def _choose(user: User, topic: Topic) -> list[int]:
    now = timezone.now()
    if not (work := _work(user.pk, topic.pk, now)):
        return []
    tests = _gold(user.pk, topic.study_id, topic.pk, now)
    return work[: PAGE_SIZE - len(tests)] + tests


def lease(
    user: User, topic: Topic, item_ids: Sequence[int], *, audit: bool = False, period: timedelta = LEASE
) -> uuid.UUID:
    page = uuid.uuid4()
    statements.assign(user.pk, topic.pk, item_ids, page, timezone.now() + period, audit)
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
    _take_back(_open_leases().filter(topic__study=study, item__image=image_id))


def recall_needless(topic: Topic) -> None:
    """The same for the images that have got all their verdicts from elsewhere."""
    _take_back(_open_leases().filter(topic=topic, audit=False, item__needed=0, item__gold=False))


def _take_back(tiles: QuerySet[Assignment]) -> None:
    tiles.update(lease_ends=timezone.now(), page=uuid.uuid4())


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
