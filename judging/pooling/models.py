from django.db import models

from judging.runs.models import Run
from judging.studies.models import Study, Topic


class Plan(models.Model):
    """How a topic's judging order was drawn. The intervals rest on this record."""

    topic = models.OneToOneField(Topic, models.CASCADE, primary_key=True)
    version = models.PositiveIntegerField(default=0)
    recipe = models.CharField(
        max_length=12, help_text="A digest of the strategy, pool and top-ups it is for."
    )
    judged = models.PositiveIntegerField(help_text="Labels in the pool when it was made.")
    arrays = models.BinaryField(help_text="Image ids, their order, their sample and their looks, as .npz.")


class TopUp(models.Model):
    """The run's unjudged results are handed out first, and beyond the budget."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="top_up")


class KeptEstimates(models.Model):
    """The latest estimates of a study that is too large to estimate while a page waits."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True)
    shape = models.CharField(max_length=12, help_text="A digest of the runs and pools they are about.")
    labels = models.CharField(max_length=12, help_text="A digest of the labels they were made from.")
    judged = models.PositiveIntegerField()
    values = models.JSONField()
