"""Who said what under a topic, as arrays, kept until the topic's revision moves."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Count, Sum
from numpy.typing import NDArray

from judging.judgments import labels
from judging.judgments.labels import Judge
from judging.judgments.models import Judgment, Verdict
from judging.results.tables import tables_of
from judging.studies.models import Study, Topic

T = TypeVar("T")

SILENT = -1
_CODES: dict[str, int] = {Verdict.RELEVANT: 1, Verdict.NOT_RELEVANT: 0}


@dataclass(frozen=True)
class Votes:
    """1 is relevant, 0 not relevant, and SILENT no verdict. Only `said` holds work that is set aside."""

    topic: Topic
    judges: list[Judge]
    images: NDArray[np.int64]
    said: NDArray[np.int8]
    """(judges, images)"""
    gold: NDArray[np.int8]
    audit: NDArray[np.int8]
    unruled: NDArray[np.int8]
    """The label that the assessors' verdicts give, before any adjudication."""

    @property
    def ordinary(self) -> NDArray[np.bool_]:
        """Not gold. Gold images are picked for being clear, so they would flatter the agreement."""
        return self.gold == SILENT

    def counts(self, set_aside: list[int]) -> NDArray[np.int64]:
        """(images, 2): how many said not relevant, and how many relevant."""
        counted = self.said[[judge not in set_aside for judge in self.judges]]
        return np.stack([(counted == 0).sum(axis=0), (counted == 1).sum(axis=0)], axis=1)


def for_each_topic(study: Study, key: Hashable, compute: Callable[[Topic], T]) -> list[T]:
    topics = list(study.topics.all())
    pairs = zip(topics, tables_of(study, topics), strict=True)
    return [table.remember(key, partial(compute, topic)) for topic, table in pairs]


def votes_of(study: Study) -> list[Votes]:
    return for_each_topic(study, "votes", _load)


def timings(study: Study) -> dict[int, tuple[int, float]]:
    """By user id: how many marks were timed, and their seconds in all."""

    def load(topic: Topic) -> list[tuple[int, int, float]]:
        timed = Judgment.objects.filter(item__topic=topic, seconds__isnull=False)
        return list(timed.values_list("assessor").annotate(count=Count("*"), total=Sum("seconds")))

    found: dict[int, tuple[int, float]] = {}
    for user_id, count, total in chain(*for_each_topic(study, "timings", load)):
        before = found.get(user_id, (0, 0))
        found[user_id] = before[0] + count, before[1] + total
    return found


def _load(topic: Topic) -> Votes:
    rules = labels.Rules.of(topic.pk)
    judgments = Judgment.objects.filter(item__topic=topic)
    standing = labels.standings(judgments, rules._replace(set_aside=[]))
    counting = labels.standings(judgments, rules) if rules.set_aside else standing
    items = [
        row for row in topic.items.order_by("image").values_list("pk", "image", "gold") if row[0] in standing
    ]
    judges = {judge: None for one in standing.values() for judge in one.verdicts}
    row_of = {judge: row for row, judge in enumerate(judges)}
    said = np.full((len(judges), len(items)), SILENT, np.int8)
    others = []
    for column, (item_id, _, is_gold) in enumerate(items):
        for judge, verdict in standing[item_id].verdicts.items():
            said[row_of[judge], column] = _CODES.get(verdict, SILENT)
        one = counting[item_id]
        label = labels.by_rule(rules.label_rule, *one.tally)
        gold = _CODES.get(one.ruling, SILENT) if is_gold else SILENT
        others.append((gold, _CODES.get(one.audit, SILENT), SILENT if label is None else label))
    images = np.array([image_id for _, image_id, _ in items], np.int64)
    return Votes(topic, list(judges), images, said, *np.array(others, np.int8).reshape(-1, 3).T)


def names_of(judges: set[Judge]) -> dict[Judge, str]:
    users = User.objects.filter(pk__in=[judge for judge in judges if isinstance(judge, int)])
    return {judge: f"import: {judge}" for judge in judges} | dict(users.values_list("pk", "username"))
