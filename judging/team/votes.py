"""Who said what under a topic, as arrays, without withdrawn images, kept until the topic's revision moves."""

from collections import Counter
from collections.abc import Callable, Container, Hashable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, compress, starmap
from typing import Any, TypeVar

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Q
from numpy.typing import NDArray

from judging.judgments import labels
from judging.judgments.models import RULINGS, Judgment, Source, Verdict
from judging.scoring.tables import tables_of
from judging.studies.models import JudgeKey, Study, Topic

T = TypeVar("T")

SILENT = -1
_UNSAID = -2
_CODES: dict[str, int] = {
    Verdict.RELEVANT: 1,
    Verdict.NOT_RELEVANT: 0,
    Verdict.CANNOT_JUDGE: SILENT,
    Verdict.UNDONE: _UNSAID,
}


@dataclass(frozen=True)
class Votes:
    """1 is relevant, 0 not relevant, and SILENT no verdict. Only `said` holds work that is set aside."""

    topic: Topic
    judges: list[JudgeKey]
    images: NDArray[np.int64]
    said: NDArray[np.int8]
    """(judges, images)"""
    gold: NDArray[np.int8]
    audit: NDArray[np.int8]
    unruled: NDArray[np.int8]
    """The label that the assessors' verdicts give, before any adjudication."""
    rulings: Counter[int]
    """By user id: how many rulings and gold answers they have given and not undone."""

    @property
    def ordinary(self) -> NDArray[np.bool_]:
        """Not gold. Gold images are picked for being clear, so they would flatter the agreement."""
        return self.gold == SILENT

    def without(self, set_aside: Container[JudgeKey]) -> "Votes":
        kept = [judge not in set_aside for judge in self.judges]
        return replace(self, judges=list(compress(self.judges, kept)), said=self.said[kept])

    @property
    def counts(self) -> NDArray[np.int64]:
        """(images, 2): how many said not relevant, and how many relevant."""
        return np.stack([(self.said == 0).sum(axis=0), (self.said == 1).sum(axis=0)], axis=1)


def for_each_topic(study: Study, key: Hashable, compute: Callable[[Topic], T]) -> list[T]:
    topics = list(study.topics.all())
    pairs = zip(topics, tables_of(study, topics), strict=True)
    return [table.remember(key, partial(compute, topic)) for topic, table in pairs]


def votes_of(study: Study) -> list[Votes]:
    return for_each_topic(study, "votes", _load)


def counted_votes(study: Study) -> list[Votes]:
    set_aside = study.set_aside
    return [one.without(set_aside) for one in votes_of(study)]


def _load(topic: Topic) -> Votes:
    """What `labels.tallies` gives, without its object for each image. A test holds the two equal."""
    rules = labels.Rules.of(topic.pk)
    judgments = Judgment.objects.filter(item__topic=topic, criteria_version__gte=rules.counts_from).exclude(
        item__image__in=topic.study.withdrawn_images.values("pk")
    )
    ruling = Q(source__in=[*RULINGS, Source.AUDIT])
    columns = "item__image", "verdict", "assessor", "origin"
    rows = list(judgments.exclude(ruling).order_by("pk").values_list(*columns))
    rulings = list(judgments.filter(ruling).order_by("pk").values_list(*columns, "source"))
    images = np.unique(np.array([row[0] for row in chain(rows, rulings)], np.int64))

    def last_words(some: list[Any], speakers: list[Any], listed: list[Any]) -> NDArray[np.int8]:
        """(listed, images). Of several assignments to one cell, NumPy keeps the last."""
        place = {speaker: at for at, speaker in enumerate(listed)}
        words = np.full((len(listed), len(images)), _UNSAID, np.int8)
        cells = np.array([place[one] for one in speakers], int), images.searchsorted([row[0] for row in some])
        words[cells] = [_CODES[row[1]] for row in some]
        return words

    speakers = [origin or assessor for _, _, assessor, origin in rows]
    words = last_words(rows, speakers, everyone := list(dict.fromkeys(speakers)))
    heard = (words != _UNSAID).any(axis=1)
    judges, said = list(compress(everyone, heard)), words[heard].clip(SILENT)

    given = {(user, source, image): said for image, said, user, _, source in rulings if source in RULINGS}
    ruled_by = Counter(user for (user, *_), said in given.items() if said != Verdict.UNDONE)
    rulings = [row for row in rulings if rules.counts(row[2], row[4])]
    sources = [row[4] for row in rulings]
    ruled, gold, audit = last_words(rulings, sources, [*RULINGS, Source.AUDIT])
    is_gold = np.isin(images, list(topic.items.filter(gold=True).values_list("image", flat=True)))
    gold = np.where(is_gold, np.where(gold == _UNSAID, ruled, gold), SILENT).clip(SILENT)
    votes = Votes(topic, judges, images, said, gold, audit.clip(SILENT), np.empty(0, np.int8), ruled_by)

    @cache
    def label(no: int, yes: int) -> int:
        found = labels.by_rule(rules.label_rule, yes, no)
        return SILENT if found is None else found

    return replace(
        votes, unruled=np.fromiter(starmap(label, votes.without(rules.set_aside).counts.tolist()), np.int8)
    )


def names_of(judges: set[JudgeKey]) -> dict[JudgeKey, str]:
    users = User.objects.filter(pk__in=[judge for judge in judges if isinstance(judge, int)])
    return {judge: f"import: {judge}" for judge in judges} | dict(users.values_list("pk", "username"))
