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
from judging.studies.truths import NO_TRUTH, Truth, counting_truths, truths_of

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
    complete: bool | None = None
    """Whether what it does not list for a topic is not relevant. By default only a set-up says so."""
    setup: str = ""
    """It must be chosen if the file has easy and hard images."""

    def __post_init__(self) -> None:
        self.preview: dict[str, Any] = self.draft.preview()
        self._read_setup()
        self.origin = self.origin or self.preview["source"][:170] + f" ({self.setup.title()})" * bool(
            self.setup
        )
        if self.complete is None and self.setup and not self.preview["uneven"]:
            self.complete = True
        if self.complete and (cause := self.preview.get("uneven")):
            raise InputError(cause)
        self.given: list[int] = np.unique(self.arrays[2]).astype(int).tolist()
        levels = {row["grade"]: row["clash"] for row in self.preview.get("grades", []) if row["grade"]}
        self.has_levels = len(levels) > 1 and not self.study.is_graded
        if self.study.is_graded:
            self._fit_to_scale()
        elif not self.has_levels:
            self.level = min(levels, default=1)
        elif self.level and (cause := levels.get(self.level, f"No label has the grade {self.level}.")):
            raise InputError(cause)

    def _read_setup(self) -> None:
        self.setups: dict[str, Any] = self.preview.pop("setups", {})
        if self.setup and self.setup not in self.setups:
            raise InputError(f"{self.preview['source']} has no set-up “{self.setup}”.")
        shown = self.setup or next(iter(self.setups), "")
        self.preview |= self.setups.get(shown, {})
        self.arrays = self.draft.arrays(*(name + shown for name in ARRAYS))
        self.ignored = defaultdict[int, list[int]](list)
        if self.preview.get("ignored"):
            for topic_id, image in self.draft.arrays(f"ignored{shown}")[0].tolist():
                self.ignored[topic_id].append(image)

    @property
    def positives_only(self) -> bool:
        return bool(self.given) and 0 not in self.given

    @property
    def may_be_complete(self) -> bool:
        """The page asks about such a file, since either answer is common."""
        return self.positives_only and self.complete is None and not self.preview.get("uneven")

    def truth_of(self, topic_id: int) -> Truth:
        """It is complete for the images that the file was matched against, and not for later ones."""
        last_image_id = self.preview.get("last_image_id", self.study.last_image_id)
        return Truth(last_image_id if self.complete else 0, self.ignored.get(topic_id, ()), self.setup)

    def _fit_to_scale(self) -> None:
        scale = range(len(self.study.scale))
        if not all(grade in scale for grade in self.grades.values()):
            raise InputError(f"This study's grades go from 0 to {scale[-1]}.")
        self.grades = {grade: grade for grade in self.given if grade in scale} | self.grades

    @property
    def undecided(self) -> str:
        """What the sender has yet to choose."""
        if self.setups and not self.setup:
            return "These labels have easy and hard images. Choose the set-up: easy, medium or hard."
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
        named = {*np.unique(self.arrays[0]).tolist(), *self.ignored}
        return sorted(named.intersection(self.study.topics.values_list("pk", flat=True)))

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
            if counts[name] and self._is_stated_by(name) and self._is_held_by(name):
                return name
        return ""

    def _is_stated_by(self, origin: str) -> bool:
        rows = counting_truths().filter(judge__study=self.study, judge__origin=origin)
        held = {pk: Truth(*stated) for pk, *stated in rows.values_list("topic", *Truth._fields)}
        pairs = ((held.get(pk, NO_TRUTH), self.truth_of(pk)) for pk in self.topic_ids())
        return all(old.joined(new) == old.joined(old) for old, new in pairs)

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
            rules, ids = labels.Rules.of(some[0].pk), [topic.pk for topic in some]
            judged = _judged(ids, rules, withdrawn, pooled_too=bool(self.complete))
            others = truths_of(ids, without=self.replaces.pk if self.replaces else 0)
            for one in some:
                mine = self.truth_of(one.pk) if one.pk in wanted else NO_TRUTH
                after = rules._replace(complete_to=mine.joined(others.get(one.pk, NO_TRUTH)).complete_to)
                rows[one] = self._fates(self._grades_in(one.pk), judged[one.pk], after, withdrawn, mine)
        return {topic: fates for topic, fates in rows.items() if fates.total()}

    def _fates(
        self, given: dict[int, int], judged: Judged, rules: labels.Rules, withdrawn: set[int], truth: Truth
    ) -> Counter[str]:
        replaced = self.replaces.origin if self.replaces else ""
        fates = Counter(relevant=sum(grade >= rules.threshold for grade in given.values()))
        fates["not_relevant"] = len(given) - fates["relevant"]
        fates["withdrawn"] = sum(image in withdrawn for image in given)
        fates["new"] = len(given.keys() - judged.keys()) - fates["withdrawn"]
        fates["ignored"] = len(ignored := set(truth.ignored))
        for image in judged.keys() - ignored:
            tally, before = judged[image]
            dropped = tally.verdicts.pop(replaced, "")
            if image in given:
                tally.add("", rules.verdict(given[image]), Source.IMPORT)
            after, *_ = rules.columns(tally, image, wanted=1)
            if not (image in given or dropped):
                fates["unlisted"] += before is None and after is not None
                fates["overruled"] += image <= truth.complete_to and bool(after)
                if before in (None, after):
                    continue
            fates[_fate(before, after)] += 1
            fates["overruled"] += after is not None and given.get(image, after) != after
            fates["dropped"] += bool(dropped) and image not in given
        return fates


def _judged(
    topic_ids: list[int], rules: labels.Rules, withdrawn: set[int], pooled_too: bool
) -> defaultdict[int, Judged]:
    """By topic id."""
    judgments = Judgment.objects.filter(
        item__topic__in=topic_ids, criteria_version__gte=F("item__topic__counts_from")
    )
    tallies, judged = labels.tallies(judgments, rules._replace(counts_from=0)), defaultdict[int, Judged](dict)
    items = PoolItem.objects.filter(topic__in=topic_ids)
    if not (tallies or pooled_too):
        items = items.exclude(grade=None)
    for pk, topic_id, image, grade, pooled in items.values_list("pk", "topic", "image", "grade", "pooled"):
        if (pk in tallies or grade is not None or (pooled and pooled_too)) and image not in withdrawn:
            judged[topic_id][image] = tallies[pk], grade
    return judged


def _fate(before: int | None, after: int | None) -> str:
    if after is None:
        return "unjudged"
    return "new" if before is None else "same" if before == after else "reversed"
