"""Deriving the one label of a (topic, image) from its judgments. This is the only place that does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import median_high, median_low
from typing import NamedTuple

from django.db.models import QuerySet

from cbir_common.errors import InputError
from judging.judgments import statements
from judging.judgments.models import GRADES, RULINGS, Judgment, Source, Verdict, verdict_of
from judging.studies.models import JudgeKey, LabelRule


class Rules(NamedTuple):
    label_rule: str
    assessors_per_image: int
    overlap_percent: int
    counts_from: int
    criteria_version: int
    threshold: int
    complete_to: int
    grades: int
    set_aside: set[JudgeKey]
    rulings_aside: set[JudgeKey]

    @classmethod
    def of(cls, topic_id: int) -> "Rules":
        return cls(*statements.rules(topic_id))

    def counts(self, judge: JudgeKey, source: str) -> bool:
        return judge not in (self.rulings_aside if source in RULINGS else self.set_aside)

    def wanted(self, overlap_draw: float) -> int:
        return self.assessors_per_image if overlap_draw * 100 < self.overlap_percent else 1

    def columns(self, tally: "Tally", image_id: int, wanted: int) -> statements.Outcome:
        if image_id <= self.complete_to:
            grade, needed, disputed = tally.outcome_if_complete(self.label_rule)
        else:
            grade, needed, disputed = tally.outcome(self.label_rule, wanted)
        return grade, None if grade is None else grade >= self.threshold, needed, disputed

    def on_scale(self, verdict: str) -> str:
        """As this study spells it. A plain "relevant" is the lowest grade that is."""
        grade = self.threshold if verdict == Verdict.RELEVANT else GRADES.get(verdict)
        return verdict if grade is None else self.verdict(grade)

    def verdict(self, grade: int) -> str:
        if not 0 <= grade < self.grades:
            raise InputError(f"This study's grades go from 0 to {self.grades - 1}, so there is no {grade}.")
        return verdict_of(grade, self.grades)


@dataclass
class Tally:
    """What counts of one image's judgments: each judge's last word, and the last ruling."""

    verdicts: dict[JudgeKey, str] = field(default_factory=dict)
    ruling: str = ""
    gold: str = ""
    """It lies over the ruling, which shows again when the gold answer is undone."""
    audit: str = ""

    def add(self, judge: JudgeKey, verdict: str, source: str) -> None:
        verdict = "" if verdict == Verdict.UNDONE else verdict
        if source == Source.ADJUDICATION:
            self.ruling = verdict
        elif source == Source.GOLD:
            self.gold = verdict
        elif source == Source.AUDIT:
            self.audit = verdict
        elif verdict:
            self.verdicts[judge] = verdict
        else:
            self.verdicts.pop(judge, None)

    @property
    def grades(self) -> list[int]:
        return [GRADES[verdict] for verdict in self.verdicts.values() if verdict in GRADES]

    def outcome(self, rule: str, wanted: int) -> tuple[int | None, int, bool]:
        """The item's grade, assessors still needed, and whether it awaits an adjudicator."""
        if ruling := self.gold or self.ruling:
            return GRADES.get(ruling), 0, False
        given = self.grades
        grade, needed = grade_by_rule(rule, given), max(0, wanted - len(self.verdicts))
        overruled = GRADES.get(self.audit, grade) != grade
        return grade, needed, len(set(given)) > 1 or bool(self.verdicts and (grade is None or overruled))

    def outcome_if_complete(self, rule: str) -> tuple[int | None, int, bool]:
        """People decide, or else imports do. What none of them grades is not relevant, and needs nobody."""
        people: dict[int | str, str] = {
            judge: said for judge, said in self.verdicts.items() if isinstance(judge, int)
        }
        if (theirs := replace(self, verdicts=people).outcome(rule, 0))[0] is not None:
            return theirs
        listed = Tally({judge: verdict for judge, verdict in self.verdicts.items() if judge not in people})
        disputed = len(set(self.grades)) > 1 and not (self.gold or self.ruling)
        return grade_by_rule(rule, listed.grades or [0]), 0, disputed


def grade_by_rule(rule: str, grades: Sequence[int]) -> int | None:
    """The highest, the lowest or the median. Two middle grades that differ are a tie, which gives none."""
    if not grades:
        return None
    if rule == LabelRule.ANY:
        return max(grades)
    if rule == LabelRule.ALL:
        return min(grades)
    return middle if (middle := median_low(grades)) == median_high(grades) else None


def tallies(judgments: QuerySet[Judgment], rules: Rules) -> defaultdict[int, Tally]:
    """By item id."""
    columns = "item", "assessor", "origin", "verdict", "source", "criteria_version"
    return _tallies(judgments.order_by("pk").values_list(*columns), rules)


def _tallies(rows: Iterable[statements.Row], rules: Rules) -> defaultdict[int, Tally]:
    found: defaultdict[int, Tally] = defaultdict(Tally)
    for item_id, assessor, origin, verdict, source, version in rows:
        if version >= rules.counts_from and rules.counts(origin or assessor, source):
            found[item_id].add(origin or assessor, verdict, source)
    return found


def relabel_items(item_ids: Sequence[int], rules: Rules) -> None:
    """The caller holds the topic's lock."""
    items, judgments = statements.judged_items(item_ids)
    tally = _tallies(judgments, rules)
    changed = defaultdict(list)
    for item_id, image_id, draw, *stored in items:
        if (outcome := rules.columns(tally[item_id], image_id, rules.wanted(draw))) != tuple(stored):
            changed[outcome].append(item_id)
    for outcome, ids in changed.items():
        statements.set_outcome(ids, outcome)
