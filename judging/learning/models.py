from django.db import models
from django.utils import timezone

from cbir_common.jobs.models import Job
from judging.studies.models import Study, Topic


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


def learning_of(study: Study) -> Learning:
    return study.learning if hasattr(study, "learning") else Learning(study_id=study.pk)


class Profile(models.Model):
    """One version of what a topic's labels taught. What was learned never changes."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="profiles", db_index=False)
    version = models.PositiveIntegerField()
    method = models.CharField(max_length=800, help_text="The learned weights.")
    relevant = models.PositiveIntegerField()
    not_relevant = models.PositiveIntegerField()
    fingerprint = models.CharField(max_length=64, help_text="Of everything that it was learned from.")
    topic_revision = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="The latest at which the fingerprint was found to hold."
    )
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
