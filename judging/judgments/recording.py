"""Saving judgments: each exactly once, together with the label that follows from it."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db import transaction

from judging.judgments import labels, queue, statements
from judging.judgments.models import RULINGS, Source, Verdict, verdict_of
from judging.studies.models import Judge, Topic
from judging.studies.revisions import raise_revision
from retrieval.errors import InputError


@dataclass(frozen=True)
class Mark:
    verdict: str
    key: uuid.UUID = field(default_factory=uuid.uuid4)
    note: str = ""
    criteria_version: int | None = None
    """The version that was on the screen; by default the present one."""
    seconds: float | None = None


Marks = Sequence[tuple[int, Mark]]


def _append(topic_id: int, marks: Marks, user_id: int, source: str) -> Marks:
    """Takes (item id, mark) pairs and returns those that are new. The caller holds the topic's lock."""
    rules = labels.Rules.of(topic_id)
    by_key = {mark.key: (item_id, mark) for item_id, mark in marks}
    for known in statements.known_keys(by_key):
        del by_key[known]
    rows, last_words = [], {}
    for item_id, mark in by_key.values():
        version = min(mark.criteria_version or rules.criteria_version, rules.criteria_version)
        rows.append((mark.key.hex, item_id, str(mark.verdict), mark.note, version, mark.seconds))
        if version >= rules.counts_from:
            last_words[item_id] = mark.verdict
    statements.add_judgments(user_id, source, "", rows)
    labels.relabel_items(list(last_words), rules)
    if source not in RULINGS:
        _close_assignments(user_id, last_words)
    return list(by_key.values())


def _close_assignments(user_id: int, verdicts: Mapping[int, str]) -> None:
    by_verdict = defaultdict(list)
    for item_id, verdict in verdicts.items():
        by_verdict["" if verdict == Verdict.UNDONE else verdict].append(item_id)
    for verdict, item_ids in by_verdict.items():
        statements.set_verdict(user_id, item_ids, verdict)


def record_blind(user: User, marks: Sequence[tuple[uuid.UUID, Mark]]) -> dict[uuid.UUID, str]:
    """Takes (tile token, mark) pairs, and returns the reason for each key that was refused.

    A mark whose lease has run out is still taken: it is a person's work.
    """
    tiles = statements.tiles(user.pk, {token for token, _ in marks})
    refused = {}
    groups = defaultdict(list)
    for token, mark in marks:
        if (tile := tiles.get(token)) and (tile.is_member or user.is_superuser):
            groups[tile.topic_id, Source.AUDIT if tile.audit else Source.BLIND].append((tile.item_id, mark))
        else:
            refused[mark.key] = "This image is not in your queue. You may have left the study."
    for (topic_id, source), group in groups.items():
        with transaction.atomic():
            raise_revision(topic_id)
            _append(topic_id, group, user.pk, source)
    return refused


@transaction.atomic
def record(topic: Topic, marks: Marks, user: User, source: str = Source.OPEN) -> Marks:
    """Takes (image id, mark) pairs made anywhere but the blind grid. The images need not be pooled.

    Returns (item id, mark) for those that are new.
    """
    raise_revision(topic.pk)
    if not labels.Rules.of(topic.pk).counts(user.pk, source):
        work = "rulings" if source in RULINGS else "verdicts"
        raise InputError(f"Your {work} are set aside. An owner can count them again under Team, Judges.")
    item_ids, _ = _items_for(topic.pk, sorted({image_id for image_id, _ in marks}))
    return _append(topic.pk, [(item_ids[image_id], mark) for image_id, mark in marks], user.pk, source)


def _items_for(
    topic_id: int, image_ids: Sequence[int], standing: labels.Standing | None = None
) -> tuple[dict[int, int], list[int]]:
    """Item ids by image id, and those that were there already. The others are made with `standing`."""
    known = statements.items(topic_id, image_ids)
    new = [image_id for image_id in image_ids if image_id not in known]
    if statements.count_in_study(topic_id, new) < len(new):
        raise InputError("One of these images is not in the study.")
    labels.create_items(topic_id, new, pooled=False, standing=standing)
    return known | statements.items(topic_id, new), list(known.values())


@transaction.atomic
def import_labels(topic: Topic, relevant: Mapping[int, bool], origin: str, user: User | None = None) -> None:
    """Labels by image id from outside. Their origin counts as one assessor; `user` is who brought them."""
    raise_revision(topic.pk)
    rules, origin = labels.Rules.of(topic.pk), origin[:200]
    Judge.objects.get_or_create(study_id=topic.study_id, origin=origin)
    for yes in (True, False):
        verdict, image_ids = str(verdict_of(yes)), sorted(pk for pk, said in relevant.items() if said == yes)
        standing = labels.Standing({origin: verdict} if rules.counts(origin, Source.IMPORT) else {})
        item_ids, earlier = _items_for(topic.pk, image_ids, standing)
        # Keys in sequence go into their index several times faster than random ones.
        series = uuid.uuid4().hex[:24]
        rows = (
            (f"{series}{number:08x}", item_id, verdict, "", rules.criteria_version, None)
            for number, item_id in enumerate(item_ids.values())
        )
        statements.add_judgments(user.pk if user else None, Source.IMPORT, origin, rows)
        labels.relabel_items(earlier, rules)
    queue.recall_needless(topic)
