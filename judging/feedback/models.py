from django.db import models
from django.utils import timezone

from judging.studies.models import Study, Topic
from retrieval.jobs.models import Job


class Learning(models.Model):
    """How a study's profiles are learned. A study without this row has the defaults."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True)
    method = models.CharField(
        "start from",
        max_length=400,
        default="classic",
        help_text="The descriptors that profiles weigh, such as classic or dinov2+color.",
    )
    shared = models.BooleanField(
        "Offer the categories to everyone who can see the collection",
        default=False,
        help_text="Otherwise only the study's researchers get them. Predictions could sway an assessor.",
    )

    class Meta:
        verbose_name_plural = "learning settings"


class Profile(models.Model):
    """One version of what a topic's labels taught. It never changes."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="profiles", db_index=False)
    version = models.PositiveIntegerField()
    method = models.CharField(max_length=800, help_text="The learned weights.")
    relevant = models.PositiveIntegerField()
    not_relevant = models.PositiveIntegerField()
    fingerprint = models.CharField(max_length=64, help_text="Of everything that it was learned from.")
    fits = models.JSONField(help_text="The fit of each index that the model belongs to.")
    widths = models.JSONField(help_text="The length of each descriptor's direction. Empty without a model.")
    directions = models.BinaryField(help_text="Little-endian 32-bit floats.")
    bias = models.FloatField(default=0)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(name="profile_version_once", fields=["topic", "version"])]

    def __str__(self) -> str:
        return f"{self.topic} version {self.version}"


class Analysis(models.Model):
    """What the “What matters” page shows. Derived."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    asked = models.CharField(max_length=64, blank=True, help_text="The state that the job was queued for.")
    stamp = models.CharField(max_length=64, blank=True, help_text="The state that the findings describe.")
    findings = models.JSONField(default=dict, blank=True)

    class Meta:
        verbose_name_plural = "analyses"


class Experiment(models.Model):
    """Simulated rounds of feedback, on the labels that the study had at the time."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="experiments")
    method = models.CharField(max_length=400)
    strategies = models.JSONField()
    rounds = models.PositiveSmallIntegerField()
    per_round = models.PositiveSmallIntegerField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    findings = models.JSONField(default=dict, blank=True)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]


class Residual(models.Model):
    """Marks a study as made from another, without the images whose labels its feedback runs learned from."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True)
    source = models.ForeignKey(Study, models.SET_NULL, null=True, blank=True, related_name="residuals")
    source_name = models.CharField(max_length=100)
    label_count = models.PositiveIntegerField()

    def __str__(self) -> str:
        return (
            f"Residual comparison: the feedback runs learned from {self.label_count:,} labels of the study "
            f"“{self.source_name}”, frozen on {self.study.created:%Y-%m-%d}. Each topic's training images "
            "are taken out of every run and of its labels, so no run is scored on a label that it learned "
            "from. These scores cannot be compared with scores on the whole collection."
        )


class Training(models.Model):
    """The frozen labels that a residual topic's feedback runs learned from. It never changes."""

    topic = models.OneToOneField(Topic, models.CASCADE, primary_key=True)
    relevant = models.JSONField()
    not_relevant = models.JSONField()
    copies = models.JSONField(help_text="The queries' own images, and copies of any of these.")
    profile_version = models.PositiveIntegerField()

    @property
    def images(self) -> list[int]:
        return self.relevant + self.not_relevant + self.copies


def training_images(study_id: int) -> dict[int, list[int]]:
    """By topic id, the images that no ranking and no label of this study may hold."""
    return {training.pk: training.images for training in Training.objects.filter(topic__study=study_id)}


def residual_statement(study: Study) -> str:
    """What every export and report of the study must say. Empty for an ordinary study."""
    return str(study.residual) if hasattr(study, "residual") else ""
