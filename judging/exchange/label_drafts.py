"""Labels that wait to be imported, and what importing them would change."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from cbir_common.errors import InputError
from judging.exchange.drafts import Draft
from judging.judgments import labels
from judging.judgments.models import Judgment, Source, verdict_of
from judging.studies.models import Judge, Study, Topic

ARRAYS = ("topic", "image", "relevant")
"""`relevant` holds a grade or a truth value."""


@dataclass
class LabelImport:
    """A draft with its sender's choices."""

    study: Study
    draft: Draft
    origin: str
    level: int | None = None
    """The lowest relevant grade. It must be chosen if there are several above 0."""
    replaces: Judge | None = None

    def __post_init__(self) -> None:
        self.preview: dict[str, Any] = self.draft.preview()
        self.arrays = self.draft.arrays(*ARRAYS)
        self.origin = self.origin or self.preview["source"][:180]
        levels = {row["grade"]: row["clash"] for row in self.preview.get("grades", []) if row["grade"]}
        self.is_graded = len(levels) > 1
        if not self.is_graded:
            self.level = min(levels, default=1)
        elif self.level and (cause := levels.get(self.level, f"No label has the grade {self.level}.")):
            raise InputError(cause)

    @cached_property
    def labels(self) -> dict[Topic, dict[int, bool]]:
        """Whether each image is relevant, by its id."""
        if not self.level:
            raise InputError("These labels have grades. Choose from which grade an image is relevant.")
        topic_ids, images, grades = self.arrays
        found = {}
        for topic in self.study.topics.filter(pk__in=np.unique(topic_ids).tolist()):
            rows = topic_ids == topic.pk
            found[topic] = dict(
                zip(images[rows].tolist(), (grades[rows] >= self.level).tolist(), strict=True)
            )
        return found

    def _names(self) -> Iterator[str]:
        yield self.origin
        yield from (f"{self.origin} ({number})" for number in count(2))

    def free_name(self) -> str:
        taken = set(self.study.judges.values_list("origin", flat=True))
        return next(name for name in self._names() if name not in taken)

    def twin(self) -> str:
        """An import of this name that counts and holds all of these labels, which must not vote twice."""
        if self.replaces:
            return ""
        counts = dict(self.study.judges.values_list("origin", "counts"))
        for name in self._names():
            if name not in counts:
                break
            if counts[name] and all(_holds(name, *pair) for pair in self.labels.items()):
                return name
        return ""

    def forecast(self) -> dict[Topic, Counter[str]]:
        """For each topic, the verdicts given, and how many of the study's labels would meet each fate."""
        topics = self.study.topics.all() if self.replaces else self.labels
        withdrawn = set(self.study.withdrawn_images.values_list("pk", flat=True))
        rows = {topic: self._fates(topic, self.labels.get(topic, {}), withdrawn) for topic in topics}
        return {topic: fates for topic, fates in rows.items() if fates.total()}

    def _fates(self, topic: Topic, given: dict[int, bool], withdrawn: set[int]) -> Counter[str]:
        rules, replaced = labels.Rules.of(topic.pk), self.replaces.origin if self.replaces else ""
        tallies = labels.tallies(Judgment.objects.filter(item__topic=topic), rules)
        judged = {
            image: (tallies[pk], label)
            for pk, image, label in topic.items.values_list("pk", "image", "label")
            if pk in tallies and image not in withdrawn
        }
        fates = Counter(map(verdict_of, given.values()))
        fates["withdrawn"] = len(given.keys() & withdrawn)
        fates["new"] = len(given.keys() - judged.keys() - withdrawn)
        for image, (tally, before) in judged.items():
            dropped = tally.verdicts.pop(replaced, "")
            if image in given:
                tally.add("", verdict_of(given[image]), Source.IMPORT)
            elif not dropped:
                continue
            after, _, _ = tally.outcome(rules.label_rule, wanted=1)
            fates[_fate(before, after)] += 1
            fates["overruled"] += after is not None and given.get(image, after) != after
            fates["dropped"] += image not in given
        return fates


def _fate(before: bool | None, after: bool | None) -> str:
    if after is None:
        return "unjudged"
    return "new" if before is None else "same" if before == after else "reversed"


def _holds(origin: str, topic: Topic, given: dict[int, bool]) -> bool:
    counting = Judgment.objects.filter(
        item__topic=topic, origin=origin, criteria_version__gte=topic.counts_from
    )
    earlier = dict(counting.order_by("pk").values_list("item__image", "verdict"))
    return all(earlier.get(image) == verdict_of(yes) for image, yes in given.items())
