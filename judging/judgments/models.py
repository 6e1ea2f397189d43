import random
import uuid

from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from judging.constraints import NeverUpdated
from judging.studies.models import Study, Topic
from retrieval.collections.models import Image

MAX_NOTE_LENGTH = 1000
NO_PICTURE = "The picture could not be fetched."
"""The note on a "cannot judge" that the grid gives by itself. Stored marks are known by these very words."""


class Verdict(models.TextChoices):
    """A scale of two grades spells them as words, and a longer one by number."""

    RELEVANT = "relevant"
    NOT_RELEVANT = "not_relevant", "Not relevant"
    CANNOT_JUDGE = "cannot_judge", "Cannot judge"
    UNDONE = "undone"
    GRADE_0 = "grade_0"
    GRADE_1 = "grade_1"
    GRADE_2 = "grade_2"
    GRADE_3 = "grade_3"
    GRADE_4 = "grade_4"


_WORDS = ("not_relevant", "relevant")
_NUMBERS = tuple(verdict for verdict in Verdict.values if verdict.startswith("grade_"))
GRADES = {verdict: grade for spelling in (_WORDS, _NUMBERS) for grade, verdict in enumerate(spelling)}
"""The grade that each verdict gives. "Cannot judge" and an undo give none."""


def verdict_of(grade: int | None, grades: int = 2) -> str:
    """On a scale of that many `grades`."""
    return "" if grade is None else (_WORDS if grades == 2 else _NUMBERS)[grade]


def verdict_names(study: Study) -> dict[str, str]:
    """What the study's assessors can say, from the highest grade down to "Cannot judge"."""
    named = [(verdict_of(grade, len(study.scale)), name) for grade, name in enumerate(study.scale)]
    return dict(reversed(named)) | {Verdict.CANNOT_JUDGE.value: Verdict.CANNOT_JUDGE.label}


class Source(models.TextChoices):
    BLIND = "blind"
    OPEN = "open", "Not blind"
    ADJUDICATION = "adjudication"
    GOLD = "gold"
    AUDIT = "audit"
    IMPORT = "import"


RULINGS = (Source.ADJUDICATION, Source.GOLD)
"""The sources that override the label rule."""


def uniform() -> float:
    return random.random()


class PoolItem(models.Model):
    """An image under a topic: pooled, judged, or both. What follows `gold` is derived from judgments."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="items", db_index=False)
    image = models.ForeignKey(Image, models.PROTECT, related_name="+")
    pooled = models.BooleanField(default=False)
    priority = models.FloatField(default=uniform, help_text="The lowest is handed out first.")
    overlap_draw = models.FloatField(default=uniform, help_text="Decides whether it is in the overlap.")
    gold = models.BooleanField(default=False)

    grade = models.PositiveSmallIntegerField(null=True)
    label = models.BooleanField(null=True, help_text="Whether the grade reaches the study's threshold.")
    needed = models.PositiveSmallIntegerField(default=1, help_text="Assessors still wanted.")
    disputed = models.BooleanField(default=False, help_text="It awaits an adjudicator.")

    class Meta:
        constraints = [models.UniqueConstraint(name="pool_item_once", fields=["topic", "image"])]
        indexes = [
            models.Index(
                name="pool_item_queue", fields=["topic", "priority"], condition=Q(pooled=True, needed__gt=0)
            ),
            models.Index(name="pool_item_gold", fields=["topic"], condition=Q(gold=True)),
            models.Index(name="pool_item_disputed", fields=["topic"], condition=Q(disputed=True)),
        ]

    @property
    def verdict(self) -> str:
        return verdict_of(self.grade, len(self.topic.study.scale))


class Judgment(models.Model):
    """Append-only: a change or an undo is a new row."""

    key = models.UUIDField(
        unique=True, default=uuid.uuid4, help_text="Chosen by the sender, so a resend is safe."
    )
    item = models.ForeignKey(PoolItem, models.PROTECT, related_name="judgments")
    assessor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="judgments", db_index=False
    )
    verdict = models.CharField(max_length=12, choices=Verdict)
    source = models.CharField(max_length=12, choices=Source)
    origin = models.CharField(max_length=200, blank=True, help_text="Where an imported label came from.")
    note = models.TextField(blank=True, max_length=MAX_NOTE_LENGTH)
    criteria_version = models.PositiveIntegerField()
    seconds = models.FloatField(null=True, blank=True, help_text="Time spent on it, as the page measured.")
    waited = models.FloatField(
        null=True, blank=True, help_text="Seconds that it waited in a browser before it arrived."
    )
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(name="judgment_noted", fields=["id"], condition=Q(note__gt=""))]
        constraints = [
            NeverUpdated(name="judgment_append_only"),
            models.CheckConstraint(name="judgment_verdict_known", condition=Q(verdict__in=Verdict.values)),
            models.CheckConstraint(
                name="judgment_has_a_judge",
                condition=Q(assessor__isnull=False) | (Q(source="import") & ~Q(origin="")),
            ),
        ]

    def __str__(self) -> str:
        return self.get_verdict_display()

    @property
    def grade(self) -> int | None:
        return GRADES.get(self.verdict)


def history(study: Study) -> models.QuerySet[Judgment]:
    """For a few judgments by id. With a join, the database would first sort all of the study's."""
    return Judgment.objects.filter(Exists(PoolItem.objects.filter(pk=OuterRef("item"), topic__study=study)))


class Assignment(models.Model):
    """An image put before an assessor. Its token is all that their browser learns of it."""

    token = models.UUIDField(primary_key=True, default=uuid.uuid4)
    item = models.ForeignKey(PoolItem, models.CASCADE, related_name="assignments", db_index=False)
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="assignments", db_index=False)
    assessor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="assignments", db_index=False
    )
    page = models.UUIDField(db_index=True)
    lease_ends = models.DateTimeField()
    verdict = models.CharField(max_length=12, blank=True, help_text="Empty while it is open.")
    judged = models.DateTimeField(null=True, blank=True)
    audit = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(name="assignment_once", fields=["item", "assessor"])]
        # No index here or on judgments starts with the assessor: SQLite would prefer it to the item's.
        indexes = [models.Index(fields=["topic", "assessor", "verdict"])]
