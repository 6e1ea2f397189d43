"""Labels that wait to be imported, and what importing them would change."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from django.db.models import F
from numpy.typing import NDArray

from cbir_common.batches import batched
from cbir_common.errors import InputError
from judging.exchange.drafts import Draft
from judging.judgments import labels
from judging.judgments.models import GRADES, Judgment, PoolItem, Source
from judging.studies.models import Judge, Study, Topic

ARRAYS = ("topic", "image", "relevant")
"""`relevant` holds a grade."""

Judged = dict[int, tuple[labels.Tally, int | None]]
"""What counts so far, and the grade that it gives, by image id."""


@dataclass
class LabelImport:
    """A draft with its sender's choices."""

    study: Study
    draft: Draft
    origin: str
    level: int | None = None
    """In a yes-or-no study, the lowest relevant grade. It must be chosen if there are several above 0."""
    replaces: Judge | None = None
    grades: dict[int, int] = field(default_factory=dict)
    """In a graded study, what each of the file's grades becomes. By default one on the scale stays."""

    def __post_init__(self) -> None:
        self.preview: dict[str, Any] = self.draft.preview()
        self.arrays = self.draft.arrays(*ARRAYS)
        self.origin = self.origin or self.preview["source"][:180]
        self.given: list[int] = np.unique(self.arrays[2]).astype(int).tolist()
        levels = {row["grade"]: row["clash"] for row in self.preview.get("grades", []) if row["grade"]}
        self.has_levels = len(levels) > 1 and not self.study.is_graded
        if self.study.is_graded:
            self._fit_to_scale()
        elif not self.has_levels:
            self.level = min(levels, default=1)
        elif self.level and (cause := levels.get(self.level, f"No label has the grade {self.level}.")):
            raise InputError(cause)

    def _fit_to_scale(self) -> None:
        scale = range(len(self.study.scale))
        if not all(grade in scale for grade in self.grades.values()):
            raise InputError(f"This study's grades go from 0 to {scale[-1]}.")
        self.grades = {grade: grade for grade in self.given if grade in scale} | self.grades

    @property
    def undecided(self) -> str:
        """What the sender has yet to choose."""
        if not self.study.is_graded:
            return (
                ""
                if self.level
                else "These labels have grades. Choose from which grade an image is relevant."
            )
        if unplaced := ", ".join(str(grade) for grade in self.given if grade not in self.grades):
            top = len(self.study.scale) - 1
            return f"This study's grades go from 0 to {top}. Choose what the file's {unplaced} should become."
        return ""

    def require_choices(self) -> None:
        if self.undecided:
            raise InputError(self.undecided)

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        """(labels, 3): topic, image and the study's grade, in that order."""
        self.require_choices()
        topics, images, given = self.arrays
        if self.study.is_graded:
            grades = np.array([self.grades[grade] for grade in self.given])[
                np.searchsorted(self.given, given)
            ]
        else:
            grades = given >= self.level
        return np.column_stack([topics, images, grades]).astype(np.int64)[np.lexsort((images, topics))]

    def topic_ids(self) -> list[int]:
        """Those of its topics that still exist."""
        return np.intersect1d(self.arrays[0], list(self.study.topics.values_list("pk", flat=True))).tolist()

    def _grades_in(self, topic_id: int) -> dict[int, int]:
        start, end = np.searchsorted(self._topic_column, [topic_id, topic_id + 1])
        return dict(zip(*self.rows[start:end, 1:].T.tolist(), strict=True))

    @cached_property
    def _topic_column(self) -> NDArray[np.int64]:
        return self.rows[:, 0].copy()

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
            if counts[name] and self._is_held_by(name):
                return name
        return ""

    def _is_held_by(self, origin: str) -> bool:
        counting = Judgment.objects.filter(origin=origin, criteria_version__gte=F("item__topic__counts_from"))
        for some in batched(self.topic_ids()):
            said = counting.filter(item__topic__in=some).order_by("pk")
            held = {
                row[:2]: GRADES.get(row[2])
                for row in said.values_list("item__topic", "item__image", "verdict")
            }
            given = ((pk, *pair) for pk in some for pair in self._grades_in(pk).items())
            if any(held.get((pk, image)) != grade for pk, image, grade in given):
                return False
        return True

    def forecast(self) -> dict[Topic, Counter[str]]:
        """For each topic, the verdicts given, and how many of the study's labels would meet each fate."""
        wanted = set(self.topic_ids())
        topics = [one for one in self.study.topics.defer("criteria") if self.replaces or one.pk in wanted]
        withdrawn = set(self.study.withdrawn_images.values_list("pk", flat=True))
        rows = {}
        for some in batched(topics):
            rules = labels.Rules.of(some[0].pk)
            judged = _judged([topic.pk for topic in some], rules, withdrawn)
            rows |= {
                one: self._fates(self._grades_in(one.pk), judged[one.pk], rules, withdrawn) for one in some
            }
        return {topic: fates for topic, fates in rows.items() if fates.total()}

    def _fates(
        self, given: dict[int, int], judged: Judged, rules: labels.Rules, withdrawn: set[int]
    ) -> Counter[str]:
        replaced = self.replaces.origin if self.replaces else ""
        fates = Counter(relevant=sum(grade >= rules.threshold for grade in given.values()))
        fates["not_relevant"] = len(given) - fates["relevant"]
        fates["withdrawn"] = sum(image in withdrawn for image in given)
        fates["new"] = len(given.keys() - judged.keys()) - fates["withdrawn"]
        for image, (tally, before) in judged.items():
            dropped = tally.verdicts.pop(replaced, "")
            if image in given:
                tally.add("", rules.verdict(given[image]), Source.IMPORT)
            elif not dropped:
                continue
            after, _, _ = tally.outcome(rules.label_rule, wanted=1)
            fates[_fate(before, after)] += 1
            fates["overruled"] += after is not None and given.get(image, after) != after
            fates["dropped"] += image not in given
        return fates


def _judged(topic_ids: list[int], rules: labels.Rules, withdrawn: set[int]) -> defaultdict[int, Judged]:
    """By topic id."""
    judgments = Judgment.objects.filter(
        item__topic__in=topic_ids, criteria_version__gte=F("item__topic__counts_from")
    )
    tallies, judged = labels.tallies(judgments, rules._replace(counts_from=0)), defaultdict[int, Judged](dict)
    items = PoolItem.objects.filter(topic__in=topic_ids).values_list("pk", "topic", "image", "grade")
    for pk, topic_id, image, grade in items if tallies else ():
        if pk in tallies and image not in withdrawn:
            judged[topic_id][image] = tallies[pk], grade
    return judged


def _fate(before: int | None, after: int | None) -> str:
    if after is None:
        return "unjudged"
    return "new" if before is None else "same" if before == after else "reversed"
