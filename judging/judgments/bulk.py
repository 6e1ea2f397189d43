"""Writing items, labels and imported judgments for many topics at once. The caller holds their locks."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.utils import timezone

from judging.judgments import labels, queue, statements
from judging.judgments.models import Assignment, PoolItem, Source, Verdict, uniform
from judging.studies.models import Topic
from judging.studies.truths import NO_TRUTH, truths_of


def new_items(rules: labels.Rules, places: Iterable[tuple[int, int, bool]]) -> list[statements.Row]:
    return [(*place, uniform(), draw := uniform(), rules.wanted(draw)) for place in places]


def move(moves: Sequence[tuple[int, int, bool]]) -> None:
    """Takes (topic, image, pooled), and makes the items that are missing."""
    if not moves:
        return
    statements.put_items(new_items(labels.Rules.of(moves[0][0]), moves), set_pooled=True)
    # Complete ground truth has a label for whatever enters the pool.
    complete = {pk for pk, truth in truths_of(list({one[0] for one in moves})).items() if truth.complete_to}
    entering = statements.items_at([one[:2] for one in moves if one[2] and one[0] in complete], "id")
    relabel(list(complete), [(topic_id, item_id) for (topic_id, _), item_id in entering.items()])


def items_from(topic_ids: list[int], topic_id: int, image_id: int, count: int) -> list[tuple[int, int, int]]:
    """The first (topic, image, item) of these topics, starting at one topic's image."""
    items = PoolItem.objects.order_by("topic_id", "image_id").values_list("topic", "image", "pk")
    found = list(items.filter(topic=topic_id, image__gte=image_id)[:count])
    later = items.filter(topic__in=[pk for pk in topic_ids if pk > topic_id])
    return found + list(later[: count - len(found)])


def relabel(topic_ids: Sequence[int], items: Sequence[tuple[int, int]]) -> None:
    """Takes (topic, item) of one study. Images return to the queue, or leave it, as their labels change."""
    if not (topic_ids and items):
        return
    rules = labels.Rules.of(topic_ids[0])
    starts = dict(Topic.objects.filter(pk__in=topic_ids).values_list("pk", "counts_from"))
    truths, alike = truths_of(topic_ids), defaultdict(list)
    for topic_id, item_id in items:
        alike[starts.get(topic_id, 1), truths.get(topic_id, NO_TRUTH).complete_to].append(item_id)
    for (counts_from, complete_to), item_ids in alike.items():
        labels.relabel_items(item_ids, rules._replace(counts_from=counts_from, complete_to=complete_to))
    leased = Assignment.objects.filter(topic__in=topic_ids, verdict="", lease_ends__gt=timezone.now())
    for topic in Topic.objects.filter(pk__in=leased.values("topic")):
        queue.recall_needless(topic)


def add_imported(
    rows: Sequence[tuple[int, int, int | None]], origin: str, user_id: int | None
) -> list[tuple[int, int]]:
    """Takes (topic, image, grade) of one study, and returns (topic, item). It derives no label.

    No grade stands for "cannot judge".
    """
    if not rows:
        return []
    rules, places = labels.Rules.of(rows[0][0]), [(row[0], row[1]) for row in rows]
    topics = Topic.objects.filter(pk__in={topic_id for topic_id, _ in places})
    versions = dict(topics.values_list("pk", "criteria_version"))
    item_ids = statements.put_items(new_items(rules, ((*place, False) for place in places)))
    item_ids |= statements.items_at([place for place in places if place not in item_ids], "id")
    verdicts = {
        grade: Verdict.CANNOT_JUDGE.value if grade is None else rules.verdict(grade)
        for grade in {row[2] for row in rows}
    }
    # Keys in sequence go into their index several times faster than random ones.
    series = uuid.uuid4().hex[:24]
    judgments = (
        (f"{series}{number:08x}", item_ids[topic_id, image_id], verdicts[grade], versions[topic_id])
        for number, (topic_id, image_id, grade) in enumerate(rows)
    )
    statements.add_judgments(user_id, Source.IMPORT, origin, judgments)
    return [(topic_id, item_id) for (topic_id, _), item_id in item_ids.items()]
