"""Deriving the one label of a (topic, image) from its judgments. This is the only place that does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from judging.judgments import statements
from judging.judgments.models import RULINGS, Judgment, PoolItem, Source, Verdict, uniform, verdict_of
from judging.studies.models import JudgeKey, LabelRule
from judging.studies.revisions import raise_revision


class Rules(NamedTuple):
    label_rule: str
    assessors_per_image: int
    overlap_percent: int
    counts_from: int
    criteria_version: int
    set_aside: set[JudgeKey]
    rulings_aside: set[JudgeKey]

    @classmethod
    def of(cls, topic_id: int) -> "Rules":
        return cls(*statements.rules(topic_id))

    def counts(self, judge: JudgeKey, source: str) -> bool:
        return judge not in (self.rulings_aside if source in RULINGS else self.set_aside)

    def wanted(self, overlap_draw: float) -> int:
        return self.assessors_per_image if overlap_draw * 100 < self.overlap_percent else 1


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
    def yes_and_no(self) -> tuple[int, int]:
        verdicts = list(self.verdicts.values())
        return verdicts.count(Verdict.RELEVANT), verdicts.count(Verdict.NOT_RELEVANT)

    def outcome(self, rule: str, wanted: int) -> tuple[bool | None, int, bool]:
        """The item's label, assessors still needed, and whether it awaits an adjudicator."""
        if ruling := self.gold or self.ruling:
            return None if ruling == Verdict.CANNOT_JUDGE else ruling == Verdict.RELEVANT, 0, False
        yes, no = self.yes_and_no
        needed = max(0, wanted - len(self.verdicts))
        label = by_rule(rule, yes, no)
        overruled = self.audit in (Verdict.RELEVANT, Verdict.NOT_RELEVANT) and self.audit != verdict_of(label)
        return label, needed, bool(yes and no) or bool(self.verdicts and (label is None or overruled))


def by_rule(rule: str, yes: int, no: int) -> bool | None:
    if not yes + no:
        return None
    if rule == LabelRule.ANY:
        return yes > 0
    if rule == LabelRule.ALL:
        return no == 0
    return None if yes == no else yes > no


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
    for item_id, draw, *stored in items:
        if (outcome := tally[item_id].outcome(rules.label_rule, rules.wanted(draw))) != tuple(stored):
            changed[outcome].append(item_id)
    for outcome, ids in changed.items():
        statements.set_outcome(ids, outcome)


@transaction.atomic
def relabel_topic(topic_id: int) -> None:
    raise_revision(topic_id)
    relabel_items(
        list(PoolItem.objects.filter(topic=topic_id).values_list("pk", flat=True)), Rules.of(topic_id)
    )


def create_items(
    topic_id: int, image_ids: Sequence[int], *, pooled: bool, tally: Tally | None = None
) -> None:
    """The caller holds the topic's lock, and goes on to store the judgments that give them `tally`."""
    if image_ids:
        rules = Rules.of(topic_id)
        outcome = cache(partial((tally or Tally()).outcome, rules.label_rule))
        rows = ((image, uniform(), draw := uniform(), *outcome(rules.wanted(draw))) for image in image_ids)
        statements.add_items(topic_id, pooled, rows)
