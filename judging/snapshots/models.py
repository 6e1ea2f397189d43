from django.conf import settings
from django.db import models
from django.utils import timezone

from judging.studies.models import Study


class Snapshot(models.Model):
    """A copy of a study's labels and comparable runs. It never changes, and refers to no row that can."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="snapshots")
    name = models.CharField(max_length=100)
    note = models.TextField(blank=True, max_length=2000)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)
    run_count = models.PositiveIntegerField()
    label_count = models.PositiveIntegerField()
    judged_share = models.FloatField()
    contents = models.JSONField(help_text="Runs, topics, queries and counts.")
    arrays = models.BinaryField(help_text="Each topic's rankings and labels, as a NumPy .npz archive.")

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(name="snapshot_name_once", fields=["study", "name"])]

    def __str__(self) -> str:
        return self.name
