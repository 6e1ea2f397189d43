from django.db import models
from django.utils import timezone

from judging.runs.models import Run
from judging.studies.models import Study


class TopUp(models.Model):
    """The run's unjudged results are handed out first, and beyond the budget."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="top_up")


class Replay(models.Model):
    """How each strategy did in the study's latest replay."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True)
    results = models.JSONField()
    made = models.DateTimeField(default=timezone.now)
