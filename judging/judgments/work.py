"""What there is for an assessor to judge.

Plain SQL, the same on SQLite and PostgreSQL: building these as querysets takes several times as long as the
database takes to answer them, and some run under a topic's lock.
"""

import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone

from cbir_common.database.statements import execute

TURNS_TRIED = 5

# The parts speak of a topic `t`, an item `i` and an assignment `a`.
_OPEN = "a.verdict = '' AND a.lease_ends > %(now)s"
_MINE = "FROM judging_assignment a WHERE a.topic_id = t.id AND a.assessor_id = %(user)s"
_JUDGED = f"{_MINE} AND a.verdict > ''"
_LEASED = f"{_MINE} AND {_OPEN}"
_HALF_MARKED = f"""{_LEASED} AND EXISTS (SELECT 1 FROM judging_assignment b
    WHERE b.topic_id = t.id AND b.assessor_id = %(user)s AND b.page = a.page AND b.verdict > '')"""
# Not held, judged blind, or judged on another page. The last test is put as an inequality, so that
# PostgreSQL expects most items to pass, and stops when it has a page.
_UNSEEN = """NOT EXISTS (SELECT 1 FROM judging_assignment a WHERE a.item_id = i.id
        AND a.assessor_id = %(user)s AND (a.verdict > '' OR a.lease_ends > %(now)s))
    AND COALESCE((SELECT CASE WHEN j.verdict = 'undone' THEN 0 ELSE 1 END FROM judging_judgment j
        WHERE j.item_id = i.id AND j.assessor_id = %(user)s AND j.criteria_version >= t.counts_from
        AND j.source IN ('open', 'adjudication', 'gold') ORDER BY j.id DESC LIMIT 1), 0) <> 1"""
_AVAILABLE = f"""i.topic_id = t.id AND i.pooled AND i.needed > 0 AND i.priority < t.cutoff AND {_UNSEEN}
    AND i.needed > (SELECT COUNT(*) FROM judging_assignment a
        WHERE a.item_id = i.id AND {_OPEN} AND NOT a.audit)
    AND t.study_id NOT IN (SELECT study_id FROM judging_judge WHERE user_id = %(user)s AND NOT counts)"""
_FREE = f"FROM judging_poolitem i WHERE {_AVAILABLE}"
# With LIMIT and not EXISTS, or PostgreSQL would test every item instead of the first of each topic.
_HAS_WORK = f"((SELECT 1 {_FREE} LIMIT 1) = 1 OR EXISTS (SELECT 1 {_LEASED}))"


class Progress(NamedTuple):
    judged: int = 0
    left: int = 0

    @property
    def total(self) -> int:
        return self.judged + self.left


def _rows(sql: str, user_id: int, ids: Sequence[int]) -> list[tuple[Any, ...]]:
    """`ids` take the place of IDS."""
    named = {f"id{at}": pk for at, pk in enumerate(ids)}
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    sql = sql.replace("IDS", ", ".join(f"%({name})s" for name in named))
    return execute(sql, {"user": user_id, "now": now, **named}) if ids else []


def progress(user_id: int, topic_ids: Sequence[int]) -> dict[int, Progress]:
    """By topic id. Colleagues share the pool, so what is left shrinks as they work too."""
    sql = f"""SELECT t.id, (SELECT COUNT(*) {_JUDGED}), (SELECT COUNT(*) {_LEASED}), (SELECT COUNT(*) {_FREE})
        FROM judging_topic t WHERE t.id IN (IDS)"""
    return {pk: Progress(judged, held + free) for pk, judged, held, free in _rows(sql, user_id, topic_ids)}


def _topics(condition: str, user_id: int, study_ids: Sequence[int]) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {study_id: [] for study_id in study_ids}
    sql = f"SELECT t.study_id, t.id FROM judging_topic t WHERE t.study_id IN (IDS) AND {condition}"
    for study_id, topic_id in sorted(_rows(sql, user_id, study_ids)):
        found[study_id].append(topic_id)
    return found


def open_topics(user_id: int, study_ids: Sequence[int]) -> dict[int, list[int]]:
    """By study id, the ids of the topics with something left for the person, in order."""
    return _topics(_HAS_WORK, user_id, study_ids)


def _in_turn(condition: str, order: str, user_id: int, study_id: int) -> list[int]:
    sql = f"""SELECT t.id FROM judging_turn n JOIN judging_topic t ON t.id = n.topic_id
        WHERE n.study_id = IDS AND {condition} ORDER BY {order} LIMIT {TURNS_TRIED}"""
    return [pk for (pk,) in _rows(sql, user_id, [study_id])]


def next_in_turn(user_id: int, study_id: int) -> list[int]:
    """In a sampling study, the next few topics that have a new page for the person."""
    return _in_turn(f"(SELECT 1 {_FREE} LIMIT 1) = 1", "n.place", user_id, study_id)


def first_open_topic(user_id: int, study_id: int) -> int | None:
    """A half-marked page comes before one that was only fetched ahead, since estimates wait for it."""
    order = f"EXISTS (SELECT 1 {_HALF_MARKED}) DESC, EXISTS (SELECT 1 {_LEASED}) DESC, n.place"
    if turns := _in_turn(_HAS_WORK, order, user_id, study_id):
        return turns[0]
    sql = f"SELECT t.id FROM judging_topic t WHERE t.study_id = IDS AND {_HAS_WORK} ORDER BY t.id LIMIT 1"
    return next((pk for (pk,) in _rows(sql, user_id, [study_id])), None)


def begun_topics(user_id: int, study_ids: Sequence[int]) -> dict[int, list[int]]:
    """By study id, the ids of the topics in which the person has judged anything."""
    return _topics(f"EXISTS (SELECT 1 {_JUDGED})", user_id, study_ids)


def unfinished_pages(user_id: int, topic_id: int) -> list[uuid.UUID]:
    sql = f"""SELECT a.page FROM judging_assignment a
        WHERE a.topic_id = IDS AND a.assessor_id = %(user)s AND {_OPEN} ORDER BY a.lease_ends"""
    return [uuid.UUID(str(page)) for (page,) in _rows(sql, user_id, [topic_id])]


def _items(condition: str, order: str, user_id: int, topic_id: int, most: int) -> list[int]:
    sql = f"""SELECT i.id FROM judging_topic t, judging_poolitem i
        WHERE t.id = IDS AND {condition} ORDER BY {order} LIMIT {most:d}"""
    return [pk for (pk,) in _rows(sql, user_id, [topic_id])]


def next_items(user_id: int, topic_id: int, most: int) -> list[int]:
    return _items(_AVAILABLE, "i.priority", user_id, topic_id, most)


def gold_items(user_id: int, topic_id: int, most: int) -> list[int]:
    gold = f"""i.topic_id = t.id AND i.gold AND i.label IS NOT NULL AND {_UNSEEN} AND i.image_id NOT IN
        (SELECT image_id FROM judging_study_withdrawn_images WHERE study_id = t.study_id)"""
    return _items(gold, "i.overlap_draw", user_id, topic_id, most)


def picture_of(user_id: int, token: uuid.UUID) -> tuple[Any, ...] | None:
    """A tile's digest, address and problem, and whether its holder is still a member of the study."""
    sql = """SELECT p.blob_id, p.address, p.problem, EXISTS (SELECT 1 FROM judging_membership m
            WHERE m.study_id = t.study_id AND m.user_id = a.assessor_id)
        FROM judging_assignment a JOIN judging_topic t ON t.id = a.topic_id
        JOIN judging_poolitem i ON i.id = a.item_id JOIN retrieval_image p ON p.id = i.image_id
        WHERE a.token = %s AND a.assessor_id = %s"""
    return next(iter(execute(sql, [token.hex, user_id])), None)
