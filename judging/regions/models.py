import uuid

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from judging.constraints import NeverUpdated
from judging.runs.models import Run
from judging.studies.models import Study
from retrieval.collections.models import Image

SHAPES = "A JSON list of shapes, in pixels of the upright, full-size picture."


class Sheet(models.Model):
    """An image put before one author: an assessor, who learns only the token, or an imported source."""

    token = models.UUIDField(unique=True, default=uuid.uuid4)
    study = models.ForeignKey(Study, models.CASCADE, related_name="sheets")
    image = models.ForeignKey(Image, models.PROTECT, related_name="+")
    assessor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="sheets")
    origin = models.CharField(max_length=100, blank=True, help_text="Whose outlines an import holds.")
    blind = models.BooleanField(default=True, help_text="False if it was opened beside others' outlines.")
    audits = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    lease_ends = models.DateTimeField(default=timezone.now)
    skipped = models.BooleanField(default=False)
    chosen = models.BooleanField(default=False, help_text="A researcher made it the image's truth.")

    drawing = models.ForeignKey(
        "Drawing",
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The last done, or else the latest.",
    )
    draft = models.ForeignKey(
        "Drawing", models.SET_NULL, null=True, related_name="+", help_text="Later work on a finished sheet."
    )
    last_blind = models.ForeignKey(
        "Drawing", models.SET_NULL, null=True, related_name="+", help_text="Its last done while blind."
    )
    finished = models.DateTimeField(null=True, blank=True, help_text="When it was first done.")

    class Meta:
        constraints = [
            models.UniqueConstraint(name="sheet_once_per_assessor", fields=["study", "image", "assessor"]),
            models.UniqueConstraint(
                name="sheet_once_per_origin", fields=["study", "image", "origin"], condition=Q(assessor=None)
            ),
            models.UniqueConstraint(
                name="one_sheet_chosen", fields=["study", "image"], condition=Q(chosen=True)
            ),
            models.CheckConstraint(
                name="sheet_has_one_author",
                condition=Q(assessor__isnull=False, origin="") | (Q(assessor=None) & ~Q(origin="")),
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("regions-sheet", args=[self.token])

    @property
    def latest(self) -> "Drawing | None":
        return self.draft or self.drawing

    @property
    def author(self) -> str:
        return author_name(self.assessor.username if self.assessor else None, self.origin)


def author_name(username: str | None, origin: str) -> str:
    """User names have no brackets, so an import can never pass for a person."""
    return username or f"{origin} (imported)"


class Drawing(models.Model):
    """Everything on a sheet at one moment. Append-only: a change or an undo is a new row."""

    key = models.UUIDField(
        unique=True, default=uuid.uuid4, help_text="Chosen by the sender, so a resend is safe."
    )
    sheet = models.ForeignKey(Sheet, models.PROTECT, related_name="drawings")
    shapes = models.TextField(help_text=SHAPES)
    done = models.BooleanField(help_text="Every object is outlined. With no shapes, it means “nothing here”.")
    after = models.JSONField(null=True, help_text="The keys of the drawings that the editor made it from.")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [NeverUpdated(name="drawing_append_only")]


class Detections(models.Model):
    """What a run found in one image. It never changes."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="detections", db_index=False)
    image = models.ForeignKey(Image, models.PROTECT, related_name="+")
    shapes = models.TextField(help_text=SHAPES)

    class Meta:
        verbose_name_plural = "detections"
        constraints = [models.UniqueConstraint(name="detections_once", fields=["run", "image"])]


class Scale(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="scales", db_index=False)
    image = models.ForeignKey(Image, models.PROTECT, related_name="+")
    per_pixel = models.FloatField(help_text="The side of one pixel, in `unit`.")
    unit = models.CharField(max_length=10)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="scale_once", fields=["study", "image"]),
            models.CheckConstraint(name="scale_positive", condition=Q(per_pixel__gt=0)),
        ]


class Numbering(models.Model):
    """The ids of imported COCO truth, by which COCO results and exports name images and classes."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True)
    images = models.JSONField(default=dict, help_text="The file's id, by the image's own.")
    classes = models.JSONField(default=dict, help_text="The file's id, by the topic's own.")
    absent = models.JSONField(default=list, help_text="Id, name and size of each image not in the study.")
    source = models.TextField(blank=True, help_text="The file that gave these ids.")
    earlier = models.JSONField(default=list, help_text="Ids that later truth overruled, for their results.")
    one_based = models.BooleanField(default=False, help_text="The truth is VOC's, whose first pixel is 1.")


class Measurement(models.Model):
    """A run's counts, areas and lengths beside the truth's. Derived: `measuring.measure` writes it."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True)
    stamp = models.CharField(max_length=100, help_text="The state of the study that it describes.")
    confidence = models.FloatField()
    rows = models.JSONField()
