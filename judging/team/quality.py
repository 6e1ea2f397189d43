"""Checking assessors' work: gold images, audits and pace."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone
from numpy.typing import NDArray

from cbir_common.batches import batched
from cbir_common.errors import InputError
from judging.evaluation.agreement import wilson_interval
from judging.judgments import queue, recording
from judging.judgments.marks import Marks, Receipt
from judging.judgments.models import Judgment, PoolItem, Source, Verdict
from judging.studies.locks import lock
from judging.studies.models import JudgeKey, Study, Topic
from judging.team.pace import timings
from judging.team.votes import SILENT, Votes

AUDIT_LEASE = timedelta(days=60)


@dataclass
class Accuracy:
    right: int = 0
    tried: int = 0

    def add(self, verdicts: NDArray[np.int8], truth: NDArray[np.int8]) -> None:
        both = (verdicts != SILENT) & (truth != SILENT)
        self.right += int((verdicts == truth)[both].sum())
        self.tried += int(both.sum())

    @property
    def share(self) -> float | None:
        return self.right / self.tried if self.tried else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.right, self.tried)


@dataclass
class Record:
    judged: int = 0
    topics: list[Topic] = field(default_factory=list)
    rulings: int = 0
    seconds: float | None = None
    gold: Accuracy = field(default_factory=Accuracy)
    audit: Accuracy = field(default_factory=Accuracy)


def records(study: Study, votes: Sequence[Votes]) -> defaultdict[JudgeKey, Record]:
    found: defaultdict[JudgeKey, Record] = defaultdict(Record)
    for one in votes:
        for judge, verdicts in zip(one.judges, one.said, strict=True):
            found[judge].judged += int((verdicts != SILENT).sum())
            found[judge].topics.append(one.topic)
            found[judge].gold.add(verdicts, one.gold)
            found[judge].audit.add(verdicts, one.audit)
        for user_id, count in one.rulings.items():
            found[user_id].rulings += count
    for user_id, (count, total) in timings(study).items():
        found[user_id].seconds = total / count
    return found


@transaction.atomic
def set_gold(topic: Topic, marks: Marks, user: User) -> Receipt:
    """A gold answer overrides the label as a ruling does, and its image is mixed into everybody's pages."""
    receipt = recording.record(topic, marks, user, Source.GOLD)
    for item_id, mark in receipt.stored:
        if mark.key not in receipt.outdated:
            is_gold = mark.verdict in (Verdict.RELEVANT, Verdict.NOT_RELEVANT)
            PoolItem.objects.filter(pk=item_id).update(gold=is_gold)
    return receipt


def waiting_audits(study: Study, auditor: User) -> int:
    unjudged = queue.held(timezone.now()).filter(verdict="", audit=True)
    return unjudged.filter(topic__study=study, assessor=auditor).count()


@transaction.atomic
def draw_audit(study: Study, auditor: User, count: int) -> int:
    """Fills the auditor's own blind queue up to `count` with a random sample of colleagues' work."""
    lock(study)
    if auditor.pk in study.set_aside:
        raise InputError("Your verdicts are set aside in this study, so your audit would not count.")
    if (count := count - waiting_audits(study, auditor)) <= 0:
        return 0
    judged = Judgment.objects.filter(
        item=OuterRef("pk"), criteria_version__gte=OuterRef("topic__counts_from")
    )
    assigned = queue.held(timezone.now()).filter(item=OuterRef("pk"))
    items = queue.items_in(study.pk).filter(
        ~Exists(judged.filter(assessor=auditor).exclude(source=Source.IMPORT)),
        ~Exists(assigned.filter(assessor=auditor)),
        ~Exists(assigned.filter(audit=True)),
        label__isnull=False,
        gold=False,
    )
    candidates = list(items.values_list("topic", "pk"))
    if not candidates:
        raise InputError(
            "There is nothing for you to audit: it takes labelled images that you have not judged."
        )
    drawn = defaultdict(list)
    for topic_id, item_id in (sample := random.sample(candidates, min(count, len(candidates)))):
        drawn[topic_id].append(item_id)
    for topic in study.topics.filter(pk__in=drawn):
        for page in batched(drawn[topic.pk], queue.PAGE_SIZE):
            queue.lease(auditor, topic, page, audit=True, period=AUDIT_LEASE)
    return len(sample)


def audit_result(votes: Sequence[Votes]) -> Accuracy:
    """Against the labels before adjudication, since mending the sample says nothing about the rest."""
    accuracy = Accuracy()
    for one in votes:
        accuracy.add(one.unruled, one.audit)
    return accuracy
