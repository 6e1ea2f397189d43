"""The statements that saving a judgment runs.

They are plain SQL, the same on SQLite and PostgreSQL, because building one ORM query takes as long as the
database takes for all of them together.
"""

import json
import uuid
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone

from retrieval.batches import batched

Row = tuple[Any, ...]


def _run(sql: str, *params: Any) -> list[Row]:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchall() if cursor.description else []


def _for_each(sql: str, values: Sequence[Any], *params: Any) -> list[Row]:
    """Runs `sql`, which ends in IN, for any number of values."""
    parts = batched(values)
    return [row for part in parts for row in _run(f"{sql} ({', '.join(['%s'] * len(part))})", *params, *part)]


class Tile(NamedTuple):
    item_id: int
    topic_id: int
    audit: bool
    is_member: bool


def tiles(user_id: int, tokens: Collection[uuid.UUID]) -> dict[uuid.UUID, Tile]:
    sql = """SELECT a.token, a.item_id, a.topic_id, a.audit, m.id IS NOT NULL FROM judging_assignment a
        JOIN judging_topic t ON t.id = a.topic_id
        LEFT JOIN judging_membership m ON m.study_id = t.study_id AND m.user_id = a.assessor_id
        WHERE a.assessor_id = %s AND a.token IN"""
    rows = _for_each(sql, [token.hex for token in tokens], user_id)
    return {uuid.UUID(str(token)): Tile(*rest) for token, *rest in rows}


def rules(topic_id: int) -> Row:
    sql = """SELECT s.label_rule, s.assessors_per_image, s.overlap_percent, s.set_aside, t.counts_from,
        t.criteria_version FROM judging_topic t JOIN judging_study s ON s.id = t.study_id WHERE t.id = %s"""
    [row] = _run(sql, topic_id)
    return *row[:3], json.loads(row[3]), *row[4:]


def known_keys(keys: Collection[uuid.UUID]) -> Iterator[uuid.UUID]:
    rows = _for_each('SELECT "key" FROM judging_judgment WHERE "key" IN', [key.hex for key in keys])
    return (uuid.UUID(str(key)) for (key,) in rows)


def judgments(item_ids: Sequence[int]) -> list[Row]:
    """Oldest first."""
    sql = """SELECT id, item_id, assessor_id, origin, verdict, source, criteria_version
        FROM judging_judgment WHERE item_id IN"""
    return [row[1:] for row in sorted(_for_each(sql, item_ids))]


def outcomes(item_ids: Sequence[int]) -> list[Row]:
    return _for_each(
        "SELECT id, overlap_draw, label, needed, disputed FROM judging_poolitem WHERE id IN", item_ids
    )


def set_outcome(item_ids: Sequence[int], outcome: tuple[bool | None, int, bool]) -> None:
    _for_each(
        "UPDATE judging_poolitem SET label = %s, needed = %s, disputed = %s WHERE id IN", item_ids, *outcome
    )


def set_verdict(user_id: int, item_ids: Sequence[int], verdict: str) -> None:
    sql = "UPDATE judging_assignment SET verdict = %s, judged = %s WHERE assessor_id = %s AND item_id IN"
    _for_each(sql, item_ids, verdict, connection.ops.adapt_datetimefield_value(timezone.now()), user_id)
