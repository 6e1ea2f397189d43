"""Studies made from another, whose runs are scored without the images that they learned from."""

from django.db import models

from cbir_common.wording import counted
from judging.studies.models import Study, Topic


class Residual(models.Model):
    """Marks a study as made from another, without the images whose labels its feedback runs learned from."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True)
    source = models.ForeignKey(Study, models.SET_NULL, null=True, blank=True, related_name="residuals")
    source_name = models.CharField(max_length=100)
    label_count = models.PositiveIntegerField()

    def __str__(self) -> str:
        return (
            f"Residual comparison: the feedback runs learned from {counted(self.label_count, 'label')} of "
            f"the study “{self.source_name}”, frozen on {self.study.created:%Y-%m-%d}. Each topic's training "
            "images are taken out of every run and of its labels, so no run is scored on a label that it "
            "learned from. These scores cannot be compared with scores on the whole collection."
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
