"""The statements that run under a topic's lock: ordering its queue, leasing a page, saving a judgment.

They are plain SQL, the same on SQLite and PostgreSQL, because building one ORM query takes as long as the
database takes for all of them together. An import uses them too, to hold the write lock as briefly as it can.
"""

import json
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone

from cbir_common.batches import SQL_LIST_SIZE, batched
from cbir_common.database.statements import execute
from cbir_common.errors import Deleted

Row = tuple[Any, ...]
Outcome = tuple[int | None, bool | None, int, bool]
"""What an item stores of its judgments: grade, label, needed and disputed."""


def _places(count: int, place: str = "%s") -> str:
    return ", ".join([place] * count)


def _for_each(sql: str, values: Sequence[Any], *params: Any) -> list[Row]:
    """Runs `sql`, which ends in IN, for any number of values."""
    parts = batched(values)
    return [row for part in parts for row in execute(f"{sql} ({_places(len(part))})", [*params, *part])]


def _insert(
    table: str, shared: dict[str, Any], columns: Sequence[str], rows: Iterable[Row], ending: str = ""
) -> list[Row]:
    """Each row holds the `columns`, and all have the `shared` values."""
    names = [f'"{name}"' for name in (*columns, *shared)]
    start, row_places = f"INSERT INTO {table} ({', '.join(names)}) VALUES", f"({_places(len(names))})"
    rest, returned = tuple(shared.values()), []
    for part in batched(list(rows), SQL_LIST_SIZE // len(names)):
        values = [value for row in part for value in row + rest]
        returned += execute(f"{start} {_places(len(part), row_places)} {ending}", values)
    return returned


def _moment(moment: datetime | None = None) -> Any:
    return connection.ops.adapt_datetimefield_value(moment or timezone.now())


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
    """The settings, then the judges whose verdicts are set aside, and those whose rulings are."""
    sql = """SELECT j.origin, j.user_id, j.counts, j.rulings_count,
        s.label_rule, s.assessors_per_image, s.overlap_percent, t.counts_from, t.criteria_version,
        s.threshold, (SELECT COALESCE(MAX(g.complete_to), 0) FROM judging_groundtruth g
            JOIN judging_judge i ON i.id = g.judge_id
            WHERE g.topic_id = t.id AND i.counts AND g.criteria_version >= t.counts_from),
        s.scale FROM judging_topic t JOIN judging_study s ON s.id = t.study_id
        LEFT JOIN judging_judge j ON j.study_id = s.id AND NOT (j.counts AND j.rulings_count)
        WHERE t.id = %s"""
    if not (rows := execute(sql, [topic_id])):
        raise Deleted("This topic was deleted.")
    aside = ({key for row in rows if (key := row[0] or row[1]) and not row[switch]} for switch in (2, 3))
    return *rows[0][4:-1], len(json.loads(rows[0][-1])), *aside


def known_keys(keys: Collection[uuid.UUID]) -> Iterator[uuid.UUID]:
    rows = _for_each('SELECT "key" FROM judging_judgment WHERE "key" IN', [key.hex for key in keys])
    return (uuid.UUID(str(key)) for (key,) in rows)


def judged_items(item_ids: Sequence[int]) -> tuple[set[Row], list[Row]]:
    """The items with their stored outcomes, and their judgments, oldest first."""
    sql = """SELECT j.id, i.id, j.assessor_id, j.origin, j.verdict, j.source, j.criteria_version,
        i.image_id, i.overlap_draw, i.grade, i.label, i.needed, i.disputed
        FROM judging_poolitem i LEFT JOIN judging_judgment j ON j.item_id = i.id WHERE i.id IN"""
    rows = _for_each(sql, item_ids)
    judgments = sorted(row for row in rows if row[0] is not None)
    return {(row[1], *row[7:]) for row in rows}, [row[1:7] for row in judgments]


def said_so_far(item_ids: Sequence[int], counts_from: int) -> list[Row]:
    """The items' judgments since the last send-back, oldest first."""
    sql = """SELECT id, item_id, assessor_id, source, "key", verdict, created, waited FROM judging_judgment
        WHERE criteria_version >= %s AND item_id IN"""
    return [row[1:] for row in sorted(_for_each(sql, item_ids, counts_from))]


def set_outcome(item_ids: Sequence[int], outcome: Outcome) -> None:
    sql = "UPDATE judging_poolitem SET grade = %s, label = %s, needed = %s, disputed = %s WHERE id IN"
    _for_each(sql, item_ids, *outcome)


def set_verdict(user_id: int, item_ids: Sequence[int], verdict: str) -> None:
    sql = "UPDATE judging_assignment SET verdict = %s, judged = %s WHERE assessor_id = %s AND item_id IN"
    _for_each(sql, item_ids, verdict, _moment(), user_id)


def items(topic_id: int, image_ids: Sequence[int]) -> dict[int, int]:
    """Item ids by image id."""
    sql = "SELECT image_id, id FROM judging_poolitem WHERE topic_id = %s AND image_id IN"
    return dict(_for_each(sql, image_ids, topic_id))


def count_in_study(topic_id: int, image_ids: Sequence[int]) -> int:
    sql = """SELECT COUNT(*) FROM judging_topic t JOIN judging_study s ON s.id = t.study_id
        JOIN retrieval_image i ON i.collection_id + 0 = s.collection_id AND i.id + 0 <= s.last_image_id
        WHERE t.id = %s AND i.id IN"""
    return sum(count for (count,) in _for_each(sql, image_ids, topic_id))


def put_items(rows: Iterable[Row], set_pooled: bool = False) -> dict[tuple[int, int], int]:
    """Adds those that are missing, unjudged, and returns their ids by (topic, image)."""
    columns = "topic_id", "image_id", "pooled", "priority", "overlap_draw", "needed"
    action = (
        "UPDATE SET pooled = excluded.pooled" if set_pooled else "NOTHING RETURNING topic_id, image_id, id"
    )
    ending = f"ON CONFLICT (topic_id, image_id) DO {action}"
    added = _insert("judging_poolitem", {"gold": False, "disputed": False}, columns, rows, ending)
    return {(topic_id, image_id): item_id for topic_id, image_id, item_id in added}


def items_at(places: Sequence[tuple[int, int]], column: str) -> dict[tuple[int, int], Any]:
    """One column of the items that exist, by (topic, image)."""
    found: dict[tuple[int, int], Any] = {}
    for part in batched(places, SQL_LIST_SIZE // 2):
        sql = f"""SELECT topic_id, image_id, {column} FROM (VALUES {_places(len(part), "(%s, %s)")}) AS places
            CROSS JOIN judging_poolitem WHERE topic_id = places.column1 AND image_id = places.column2"""
        found |= {row[:2]: row[2] for row in execute(sql, [number for place in part for number in place])}
    return found


def add_judgments(user_id: int | None, source: str, origin: str, rows: Iterable[Row]) -> None:
    shared = {"assessor_id": user_id, "source": str(source), "origin": origin, "created": _moment()}
    _insert(
        "judging_judgment", shared | {"note": ""}, ("key", "item_id", "verdict", "criteria_version"), rows
    )


def add_marks(user_id: int, source: str, rows: Iterable[Row]) -> None:
    shared = {"assessor_id": user_id, "source": str(source), "origin": "", "created": _moment()}
    columns = "key", "item_id", "verdict", "note", "criteria_version", "seconds", "waited"
    _insert("judging_judgment", shared, columns, rows)


def assign(
    user_id: int, topic_id: int, item_ids: Sequence[int], page: uuid.UUID, ends: datetime, audit: bool
) -> None:
    """A lapsed assignment keeps its token, so that marks still on their way find it."""
    lease = {"page": page.hex, "lease_ends": _moment(ends), "audit": audit}
    shared = lease | {"assessor_id": user_id, "topic_id": topic_id, "verdict": ""}
    renewed = ", ".join(f"{name} = excluded.{name}" for name in lease)
    rows = ((uuid.uuid4().hex, item_id) for item_id in item_ids)
    ending = f"ON CONFLICT (item_id, assessor_id) DO UPDATE SET {renewed}"
    _insert("judging_assignment", shared, ("token", "item_id"), rows, ending)
