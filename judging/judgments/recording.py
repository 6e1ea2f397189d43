"""Saving judgments: each exactly once, together with the label that follows from it."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import Deleted, InputError
from judging.judgments import bulk, conflicts, labels, statements
from judging.judgments.marks import Mark, Marks, Receipt
from judging.judgments.models import RULINGS, Source, Verdict
from judging.studies.models import Judge, Topic
from judging.studies.revisions import raise_revision


def append(
    topic_id: int, rules: labels.Rules, marks: Marks, user_id: int, source: str, receipt: Receipt
) -> None:
    """Takes (item id, mark) pairs. The caller holds the topic's lock."""
    new = {mark.key: (item_id, _on_scale(mark, rules)) for item_id, mark in marks}
    versions = {
        key: min(mark.criteria_version or rules.criteria_version, rules.criteria_version)
        for key, (_, mark) in new.items()
    }
    outdated = {key for key, version in versions.items() if version < rules.counts_from}
    for known in statements.known_keys(new):
        del new[known]
    counting = [pair for key, pair in new.items() if key not in outdated]
    overtaken = conflicts.overtaken(counting, set(versions), user_id, source, rules)
    stored = [pair for key, pair in new.items() if key not in overtaken]
    rows = (
        (mark.key.hex, item_id, str(mark.verdict), mark.note, versions[mark.key], mark.seconds, mark.waited)
        for item_id, mark in stored
    )
    statements.add_marks(user_id, source, rows)
    last_words = {item_id: mark.verdict for item_id, mark in stored if mark.key not in outdated}
    labels.relabel_items(list(last_words), rules)
    if source not in RULINGS:
        _close_assignments(user_id, last_words)
    receipt.stored += stored
    receipt.overtaken |= overtaken
    receipt.outdated += outdated


def _on_scale(mark: Mark, rules: labels.Rules) -> Mark:
    spelled = rules.on_scale(mark.verdict), mark.only_over and rules.on_scale(mark.only_over)
    if spelled == (mark.verdict, mark.only_over):
        return mark
    return replace(mark, verdict=spelled[0], only_over=spelled[1])


def _close_assignments(user_id: int, verdicts: Mapping[int, str]) -> None:
    by_verdict = defaultdict(list)
    for item_id, verdict in verdicts.items():
        by_verdict["" if verdict == Verdict.UNDONE else verdict].append(item_id)
    for verdict, item_ids in by_verdict.items():
        statements.set_verdict(user_id, item_ids, verdict)


def record_blind(user: User, marks: Sequence[tuple[uuid.UUID, Mark]]) -> Receipt:
    """Takes (tile token, mark) pairs. A mark whose lease has run out is still somebody's work, and taken."""
    tiles = statements.tiles(user.pk, {token for token, _ in marks})
    receipt = Receipt()
    groups = defaultdict(list)
    for token, mark in marks:
        if (tile := tiles.get(token)) and (tile.is_member or user.is_superuser):
            groups[tile.topic_id, Source.AUDIT if tile.audit else Source.BLIND].append((tile.item_id, mark))
        else:
            receipt.refused[mark.key] = (
                "This image is not in your queue. Its topic or study may have been deleted, "
                "or you may have left the study."
            )
    for (topic_id, source), group in groups.items():
        try:
            with transaction.atomic():
                raise_revision(topic_id)
                rules = labels.Rules.of(topic_id)
                append(topic_id, rules, _fitting(group, rules, receipt), user.pk, source, receipt)
        except Deleted as error:
            receipt.refused |= {mark.key: str(error) for _, mark in group}
    return receipt


def _fitting(marks: Marks, rules: labels.Rules, receipt: Receipt) -> Marks:
    """A grade that is not on the scale is refused alone, so that it cannot hold up the marks sent with it."""
    for _, mark in marks:
        try:
            _on_scale(mark, rules)
        except InputError as error:
            receipt.refused[mark.key] = str(error)
    return [pair for pair in marks if pair[1].key not in receipt.refused]


@transaction.atomic
def record(topic: Topic, marks: Marks, user: User, source: str = Source.OPEN) -> Receipt:
    """Takes (image id, mark) pairs made anywhere but the blind grid. The images need not be pooled."""
    raise_revision(topic.pk)
    rules, receipt = labels.Rules.of(topic.pk), Receipt()
    if not rules.counts(user.pk, source):
        work = "rulings" if source in RULINGS else "verdicts"
        raise InputError(
            f"Your {work} are set aside. An owner can count them again under More, Whose work counts."
        )
    item_ids = _items_for(topic.pk, rules, sorted({image_id for image_id, _ in marks}))
    append(
        topic.pk, rules, [(item_ids[image_id], mark) for image_id, mark in marks], user.pk, source, receipt
    )
    return receipt


def _require_in_study(topic_id: int, image_ids: Sequence[int]) -> None:
    if statements.count_in_study(topic_id, image_ids) < len(image_ids):
        raise InputError("One of these images is not in the study.")


def _items_for(topic_id: int, rules: labels.Rules, image_ids: Sequence[int]) -> dict[int, int]:
    """Item ids by image id. Those that are missing are made."""
    known = statements.items(topic_id, image_ids)
    _require_in_study(topic_id, new := [image_id for image_id in image_ids if image_id not in known])
    added = statements.put_items(bulk.new_items(rules, ((topic_id, image_id, False) for image_id in new)))
    return known | {image_id: item_id for (_, image_id), item_id in added.items()}


@transaction.atomic
def import_labels(topic: Topic, grades: Mapping[int, int], origin: str, user: User | None = None) -> None:
    """A few grades by image id, at once. Their origin counts as one assessor; `user` is who brought them."""
    raise_revision(topic.pk)
    Judge.objects.get_or_create(study_id=topic.study_id, origin=(origin := origin[:200]))
    _require_in_study(topic.pk, list(grades))
    rows = [(topic.pk, image_id, grade) for image_id, grade in sorted(grades.items())]
    bulk.relabel([topic.pk], bulk.add_imported(rows, origin, user.pk if user else None))
