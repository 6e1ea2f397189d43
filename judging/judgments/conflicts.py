"""Which marks must yield. They can arrive late, or from a page that no longer shows what is stored."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from django.utils import timezone

from judging.judgments import statements
from judging.judgments.labels import Rules
from judging.judgments.marks import Mark, Marks
from judging.judgments.models import Source, Verdict

OWN_VERDICT = (Source.BLIND, Source.OPEN)


class LastWord(NamedTuple):
    key: uuid.UUID
    verdict: str
    age: float
    """Seconds since it was made."""


def overtaken(
    marks: Marks, sent: set[uuid.UUID], user_id: int, source: str, rules: Rules
) -> dict[uuid.UUID, str]:
    """For each new mark that must yield, by key, the verdict that stands. The caller holds the topic's lock.

    `sent` has the keys of the whole request. A browser sends in order, so none of those overtakes another.
    """
    checked = sorted({item_id for item_id, mark in marks if mark.waited is not None or mark.only_over})
    last_words = _last_words(checked, user_id, source, rules)
    tally = {item_id: last.verdict for item_id, last in last_words.items()}
    yielding = {}
    for item_id, mark in marks:
        verdict, last = tally.get(item_id, Verdict.UNDONE), last_words.get(item_id)
        if mark.only_over not in (None, verdict) or (last and last.key not in sent and _is_older(mark, last)):
            yielding[mark.key] = verdict
        else:
            tally[item_id] = mark.verdict
    return yielding


def _is_older(mark: Mark, last: LastWord) -> bool:
    return mark.waited is not None and mark.follows != last.key and mark.waited > last.age


def _last_words(item_ids: Sequence[int], user_id: int, source: str, rules: Rules) -> dict[int, LastWord]:
    """What a new mark would replace: the person's own verdict, or anybody's ruling of the same kind."""
    now, found = timezone.now(), {}
    for item_id, author, kind, key, verdict, created, waited in statements.said_so_far(
        item_ids, rules.counts_from
    ):
        if source in OWN_VERDICT:
            replaced = kind in OWN_VERDICT and author == user_id
        else:
            replaced = kind == source and rules.counts(author, kind)
        if replaced:
            found[item_id] = LastWord(uuid.UUID(str(key)), verdict, _since(created, now) + (waited or 0))
    return found


def _since(created: datetime, now: datetime) -> float:
    """If the server's clock has been put back, nothing yields to what now lies in its future."""
    seconds = (now - created.replace(tzinfo=UTC)).total_seconds()
    return seconds if seconds >= 0 else float("inf")
