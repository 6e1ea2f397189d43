"""Who said what in a study, as arrays, without withdrawn images."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from django.contrib.auth.models import User
from django.db.models import BigIntegerField, Case, F, QuerySet, When
from django.db.models.functions import Cast
from numpy.typing import NDArray

from cbir_common.memory import Remembering
from judging.judgments import labels
from judging.judgments.models import GRADES, Judgment, Source, Verdict
from judging.scoring.tables import Joined
from judging.studies.models import Judge, JudgeKey, Study, Topic
from judging.studies.topic_rows import topic_rows

SILENT = -1
_UNSAID = -2
_CODES: dict[str, int] = GRADES | {Verdict.CANNOT_JUDGE: SILENT, Verdict.UNDONE: _UNSAID}
_VERDICT, _RULING, _GOLD, _AUDIT = range(4)
_KINDS: dict[str, int] = {Source.ADJUDICATION: _RULING, Source.GOLD: _GOLD, Source.AUDIT: _AUDIT}

Numbers = NDArray[np.int64]
Grades = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Votes(Remembering):
    """A case is an image under a topic. A vote is a judge's last word on one: a grade, or SILENT.

    Only the votes hold work that is set aside.
    """

    study: Study
    topics: Numbers
    images: Numbers
    gold: Grades
    audit: Grades
    """These four have an entry for each case."""
    judges: list[JudgeKey]
    case: Numbers
    judge: Numbers
    said: Grades
    """These three have an entry for each vote, ordered by case."""
    rulings: Counter[int]
    """By user id: how many rulings and gold answers they have given and not undone."""
    set_aside: Container[JudgeKey]

    def only(self, votes: NDArray[np.bool_]) -> "Votes":
        return replace(self, case=self.case[votes], judge=self.judge[votes], said=self.said[votes])

    @cached_property
    def counted(self) -> "Votes":
        """The votes that give a grade, by the judges who count."""
        counts = np.array([judge not in self.set_aside for judge in self.judges], bool)
        return self.only(counts[self.judge] & (self.said != SILENT))

    @cached_property
    def overlapping(self) -> "Votes":
        """Counted votes that share their case. Gold is picked for being clear, and would flatter."""
        case = self.counted.case
        shared = np.bincount(case, minlength=len(self.images)) > 1
        return self.counted.only((shared & (self.gold == SILENT))[case])

    def counts(self) -> tuple[Numbers, Numbers]:
        """The cases with a vote, and (those cases, grades): how many gave each grade. None may be SILENT."""
        starts, width = np.diff(self.case, prepend=-1) > 0, len(self.study.scale)
        cells = np.bincount((starts.cumsum() - 1) * width + self.said, minlength=starts.sum() * width)
        return self.case[starts], cells.reshape(-1, width)

    def by_rule(self, rule: str) -> Grades:
        """For each case, the label that the counted votes give, before any adjudication."""
        cases, counts = self.counted.counts()
        grades = np.arange(counts.shape[1])
        patterns = counts @ (counts.max(initial=0) + 1) ** grades
        _, first, pattern = np.unique(patterns, return_index=True, return_inverse=True)
        found = (labels.grade_by_rule(rule, grades.repeat(row).tolist()) for row in counts[first])
        result = np.full(len(self.images), SILENT, np.int8)
        result[cases] = np.array([SILENT if grade is None else grade for grade in found], np.int8)[pattern]
        return result


def votes_of(study: Study) -> Votes:
    rows = topic_rows(study, "words", partial(_last_words, study))
    judges, withdrawn = list(study.judges.all()), list(study.withdrawn_images.values_list("pk", flat=True))
    switches = [(judge.pk, judge.counts, judge.rulings_count) for judge in judges]
    key = len(study.scale), *switches, *withdrawn
    return rows.remember(key, partial(_votes, study, rows.array, judges, withdrawn))


def _last_words(study: Study, topics: QuerySet[Topic]) -> Numbers:
    """Rows of topic, image × 2 + gold, judgment, speaker, kind and code. An import is minus its row's id."""
    judgments = Judgment.objects.filter(
        item__topic__in=topics.values("pk"), criteria_version__gte=F("item__topic__counts_from")
    ).exclude(study.work_arriving)
    image = Cast("item__image", BigIntegerField()) * 2 + Case(When(item__gold=True, then=1), default=0)
    groups = list(
        judgments.values_list("assessor", "origin", "source", "verdict").annotate(
            topics=Joined("item__topic"), images=Joined(image), ids=Joined("pk")
        )
    )
    imports = dict(study.judges.filter(user=None).values_list("origin", "pk"))
    parts = [np.empty((0, 6), np.int64)]
    for assessor, origin, source, verdict, *joined in groups:
        columns = [np.fromstring(text, np.int64, sep=",") for text in joined]
        same = -imports[origin] if origin else assessor, _KINDS.get(source, _VERDICT), _CODES[verdict]
        parts.append(np.column_stack(np.broadcast_arrays(*columns, *same)))
    rows = np.concatenate(parts)
    rows = rows[np.lexsort((rows[:, 2], rows[:, 3] * 4 + rows[:, 4], rows[:, 1], rows[:, 0]))]
    return rows[np.diff(rows[:, [0, 1, 3, 4]], axis=0, append=-1).any(axis=1)]


def _votes(study: Study, rows: Numbers, stored: list[Judge], withdrawn: list[int]) -> Votes:
    """What `labels.tallies` gives, without its object for each image. A test holds the two equal."""
    rows = rows[~np.isin(rows[:, 1] // 2, withdrawn)] if withdrawn else rows
    topic, image, judgment, speaker, kind, code = rows.T
    starts = (np.diff(topic, prepend=-1) != 0) | (np.diff(image, prepend=-1) != 0)
    case, (images, is_gold) = starts.cumsum() - 1, np.divmod(image[starts], 2)

    def last_of(wanted: int, aside: list[int | None]) -> Grades:
        """Of several assignments to one cell, NumPy keeps the last."""
        at = np.flatnonzero(kind == wanted)
        at = at[~np.isin(speaker[at], [user for user in aside if user])]
        at = at[np.argsort(judgment[at])]
        words = np.full(len(images), _UNSAID, np.int8)
        words[case[at]] = code[at]
        return words

    no_rulings = [judge.user_id for judge in stored if not judge.rulings_count]
    ruled, gold = last_of(_RULING, no_rulings), last_of(_GOLD, no_rulings)
    gold = np.where(is_gold, np.where(gold == _UNSAID, ruled, gold), SILENT).clip(SILENT)
    audit = last_of(_AUDIT, [judge.user_id for judge in stored if not judge.counts]).clip(SILENT)
    rulings = Counter(speaker[((kind == _RULING) | (kind == _GOLD)) & (code != _UNSAID)].tolist())

    voiced = (kind == _VERDICT) & (code != _UNSAID)
    speakers = np.unique(voices := speaker[voiced])
    origins = {-judge.pk: judge.key for judge in stored}
    judges = [origins.get(one, one) for one in speakers.tolist()]
    votes = case[voiced], speakers.searchsorted(voices), code[voiced].astype(np.int8)
    set_aside = {judge.key for judge in stored if not judge.counts}
    return Votes(study, topic[starts], images, gold, audit, judges, *votes, rulings, set_aside)


def names_of(judges: set[JudgeKey]) -> dict[JudgeKey, str]:
    users = User.objects.filter(pk__in=[judge for judge in judges if isinstance(judge, int)])
    return {judge: f"import: {judge}" for judge in judges} | dict(users.values_list("pk", "username"))
