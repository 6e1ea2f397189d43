"""Checking assessors' work: gold images, audits and pace."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from cbir_common.batches import batched
from cbir_common.errors import InputError
from judging.evaluation.agreement import wilson_interval
from judging.judgments import queue, recording
from judging.judgments.marks import Marks, Receipt
from judging.judgments.models import GRADES, Judgment, PoolItem, Source
from judging.judgments.pace import timings
from judging.studies.locks import lock
from judging.studies.models import JudgeKey, Study, Topic
from judging.team.votes import SILENT, Grades, Votes

AUDIT_LEASE = timedelta(days=60)
LEASED_AT_ONCE = 240


@dataclass
class Accuracy:
    right: int = 0
    tried: int = 0

    @classmethod
    def of(cls, grades: Grades, truth: Grades) -> "Accuracy":
        both = (grades != SILENT) & (truth != SILENT)
        return cls(int((grades == truth)[both].sum()), int(both.sum()))

    @property
    def share(self) -> float | None:
        return self.right / self.tried if self.tried else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.right, self.tried)


@dataclass
class Record:
    judged: int = 0
    topic_ids: list[int] = field(default_factory=list)
    rulings: int = 0
    seconds: float | None = None
    gold: Accuracy = field(default_factory=Accuracy)
    audit: Accuracy = field(default_factory=Accuracy)


def records(study: Study, votes: Votes) -> defaultdict[JudgeKey, Record]:
    found: defaultdict[JudgeKey, Record] = defaultdict(Record)
    for at, judge in enumerate(votes.judges):
        cases, said = votes.case[own := np.flatnonzero(votes.judge == at)], votes.said[own]
        found[judge] = Record(
            judged=int((said != SILENT).sum()),
            topic_ids=np.unique(votes.topics[cases]).tolist(),
            gold=Accuracy.of(said, votes.gold[cases]),
            audit=Accuracy.of(said, votes.audit[cases]),
        )
    for user_id, count in votes.rulings.items():
        found[user_id].rulings = count
    for user_id, (count, total) in timings(study).items():
        found[user_id].seconds = total / count
    return found


@transaction.atomic
def set_gold(topic: Topic, marks: Marks, user: User) -> Receipt:
    """A gold answer overrides the label as a ruling does, and its image is mixed into everybody's pages."""
    receipt = recording.record(topic, marks, user, Source.GOLD)
    for item_id, mark in receipt.stored:
        if mark.key not in receipt.outdated:
            PoolItem.objects.filter(pk=item_id).update(gold=mark.verdict in GRADES)
    return receipt


def waiting_audits(study: Study, auditor: User) -> int:
    unjudged = queue.held(timezone.now()).filter(verdict="", audit=True)
    return unjudged.filter(topic__study=study, assessor=auditor).count()


def draw_audit(study: Study, auditor: User, count: int) -> int:
    """Fills the auditor's own blind queue up to `count` with a random sample of colleagues' work."""
    if auditor.pk in study.set_aside:
        raise InputError("Your verdicts are set aside in this study, so your audit would not count.")
    if waiting_audits(study, auditor) >= count:
        return 0
    # Drawn before the lock is taken, since it looks at every label.
    if not (sample := list(_auditable(study, auditor).order_by("?").values_list("pk", flat=True)[:count])):
        raise InputError(
            "There is nothing for you to audit: it takes labelled pictures that you have not judged."
        )
    return sum(_lease_audits(study, auditor, part, count) for part in batched(sample, LEASED_AT_ONCE))


@transaction.atomic
def _lease_audits(study: Study, auditor: User, item_ids: list[int], count: int) -> int:
    lock(study)
    free = dict(_auditable(study, auditor).filter(pk__in=item_ids).values_list("pk", "topic"))
    taken = [pk for pk in item_ids if pk in free][: max(0, count - waiting_audits(study, auditor))]
    for topic in study.topics.filter(pk__in={free[pk] for pk in taken}):
        for page in batched([pk for pk in taken if free[pk] == topic.pk], queue.PAGE_SIZE):
            queue.lease(auditor, topic, page, audit=True, period=AUDIT_LEASE)
    return len(taken)


def _auditable(study: Study, auditor: User) -> QuerySet[PoolItem]:
    judged = Judgment.objects.filter(
        item=OuterRef("pk"), criteria_version__gte=OuterRef("topic__counts_from")
    )
    assigned = queue.held(timezone.now()).filter(item=OuterRef("pk"))
    return queue.items_in(study.pk).filter(
        ~Exists(judged.filter(assessor=auditor).exclude(source=Source.IMPORT)),
        ~Exists(assigned.filter(assessor=auditor)),
        ~Exists(assigned.filter(audit=True)),
        label__isnull=False,
        gold=False,
    )


def audit_result(votes: Votes, rule: str) -> Accuracy:
    """Against the labels before adjudication, since mending the sample says nothing about the rest."""
    return Accuracy.of(votes.only(votes.audit[votes.case] != SILENT).by_rule(rule), votes.audit)
