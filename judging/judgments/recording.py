"""Saving judgments: each exactly once, together with the label that follows from it."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db import transaction

from judging.judgments import labels, statements
from judging.judgments.models import Judgment, Source, Verdict
from judging.studies.models import Topic
from judging.studies.revisions import raise_revision
from retrieval.batches import batched
from retrieval.errors import InputError


@dataclass(frozen=True)
class Mark:
    verdict: str
    key: uuid.UUID = field(default_factory=uuid.uuid4)
    note: str = ""
    criteria_version: int | None = None
    """The version that was on the screen; by default the present one."""
    seconds: float | None = None


def _append(
    topic_id: int, marks: Sequence[tuple[int, Mark]], user_id: int | None, source: str, origin: str = ""
) -> list[Judgment]:
    """Takes (item id, mark) pairs and returns the new judgments. The caller holds the topic's lock."""
    rules = labels.Rules.of(topic_id)
    by_key = {mark.key: (item_id, mark) for item_id, mark in marks}
    for known in statements.known_keys(by_key):
        del by_key[known]
    judgments = [
        Judgment(
            key=mark.key,
            item_id=item_id,
            assessor_id=user_id,
            verdict=mark.verdict,
            source=source,
            origin=origin,
            note=mark.note,
            criteria_version=min(mark.criteria_version or rules.criteria_version, rules.criteria_version),
            seconds=mark.seconds,
        )
        for item_id, mark in by_key.values()
    ]
    Judgment.objects.bulk_create(judgments, batch_size=2000)
    labels.relabel_items(list({judgment.item_id for judgment in judgments}), rules)
    counting = [judgment for judgment in judgments if judgment.criteria_version >= rules.counts_from]
    if user_id and source in (Source.BLIND, Source.OPEN, Source.AUDIT):
        _close_assignments(user_id, counting)
    return judgments


def _close_assignments(user_id: int, judgments: Iterable[Judgment]) -> None:
    by_verdict = defaultdict(list)
    for item_id, verdict in {judgment.item_id: judgment.verdict for judgment in judgments}.items():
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
def record(
    topic: Topic,
    marks: Sequence[tuple[int, Mark]],
    user: User | None,
    source: str = Source.OPEN,
    origin: str = "",
) -> list[Judgment]:
    """Takes (image id, mark) pairs made anywhere but the blind grid. The images need not be pooled."""
    raise_revision(topic.pk)
    item_ids: dict[int, int] = {}
    for part in batched(sorted({image_id for image_id, _ in marks})):
        item_ids.update(topic.items.filter(image__in=part).values_list("image", "pk"))
        if new := [image_id for image_id in part if image_id not in item_ids]:
            if topic.study.all_images.filter(pk__in=new).count() < len(new):
                raise InputError("One of these images is not in the study.")
            item_ids.update(
                (item.image_id, item.pk) for item in labels.create_items(topic.pk, new, pooled=False)
            )
    pairs = [(item_ids[image_id], mark) for image_id, mark in marks]
    return _append(topic.pk, pairs, user.pk if user else None, source, origin)


def import_labels(topic: Topic, relevant: Mapping[int, bool], origin: str, user: User | None = None) -> None:
    """Labels by image id from outside. Their origin counts as one assessor; `user` is who brought them."""
    marks = [
        (image, Mark(Verdict.RELEVANT if yes else Verdict.NOT_RELEVANT)) for image, yes in relevant.items()
    ]
    record(topic, marks, user, Source.IMPORT, origin[:200])
