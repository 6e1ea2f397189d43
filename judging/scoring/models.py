from django.conf import settings
from django.db import models
from django.utils import timezone

from judging.studies.models import Study, Topic
from retrieval.collections.models import Blob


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
    pictures = models.ManyToManyField(
        Blob, related_name="+", help_text="Its queries', which outlive their topic."
    )
    contents = models.JSONField(help_text="Runs, topics, queries and counts.")
    arrays = models.BinaryField(help_text="Each topic's rankings and labels, as a NumPy .npz archive.")

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(name="snapshot_name_once", fields=["study", "name"])]

    def __str__(self) -> str:
        return self.name


class Plan(models.Model):
    """How a topic's judging order was drawn. The intervals rest on this record."""

    topic = models.OneToOneField(Topic, models.CASCADE, primary_key=True)
    version = models.PositiveIntegerField(default=0)
    recipe = models.CharField(
        max_length=12, help_text="A digest of the strategy, pool and top-ups it is for."
    )
    judged = models.PositiveIntegerField(help_text="Labels in the pool when it was made.")
    arrays = models.BinaryField(help_text="Image ids, their order, their sample and their looks, as .npz.")


class KeptEstimates(models.Model):
    """The latest estimates of one measure, in a study that is too large to estimate while a page waits."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+", db_index=False)
    measure = models.CharField(max_length=500)
    shape = models.CharField(max_length=12, help_text="A digest of the runs and pools they are about.")
    labels = models.CharField(max_length=12, help_text="A digest of the labels and guesses.")
    facts = models.CharField(max_length=12, help_text="A digest of all that they were made from.")
    judged = models.PositiveIntegerField()
    values = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(name="estimates_once", fields=["study", "measure"])]
