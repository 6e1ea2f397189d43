import numpy as np
from django.db import models
from django.utils import timezone
from numpy.typing import NDArray

from cbir_common.jobs.models import Job
from judging.runs.pools import IMAGE_ID, SCORE
from judging.studies.models import Study, Topic

NETWORKS = ("siglip", "dinov2")
UNREADABLE = float("nan")
UNANSWERED = -1.0
"""In place of a grade. Neither is a guess, and only the second is worth asking about again."""


class Guesser(models.Model):
    """A model that guesses at the grades. Its guesses are never labels."""

    class Source(models.TextChoices):
        BUILT_IN = "built_in", "Built in"
        ENDPOINT = "endpoint", "Vision model"
        FILE = "file", "File"

    study = models.ForeignKey(Study, models.CASCADE, related_name="guessers", db_index=False)
    name = models.CharField(max_length=200)
    source = models.CharField(max_length=10, choices=Source)
    model = models.TextField()
    prompt = models.TextField(blank=True)
    counts = models.BooleanField(default=True)
    version = models.PositiveBigIntegerField(default=0, help_text="Each change to its guesses raises it.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    url = models.CharField(max_length=2000, blank=True, help_text="This and what follows are an endpoint's.")
    secret_file = models.CharField(max_length=32, blank=True, help_text="It holds the key.")
    temperature = models.FloatField(null=True, blank=True, default=0)
    concurrency = models.PositiveSmallIntegerField(default=4)
    timeout = models.FloatField(default=60, help_text="Seconds for one request.")
    requests_left = models.PositiveIntegerField(default=0, help_text="Of those that somebody has allowed.")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(name="guesser_name_once", fields=["study", "name"])]

    def __str__(self) -> str:
        return self.name

    @property
    def networks(self) -> tuple[str, ...]:
        """The descriptors that it shares with any run that uses them."""
        return NETWORKS if self.source == self.Source.BUILT_IN else ()

    @property
    def busy(self) -> bool:
        return bool(self.job and self.job.active)


class TopicGuesses(models.Model):
    """What a model said about a topic's images, under one version of the criteria."""

    guesser = models.ForeignKey(Guesser, models.CASCADE, related_name="guesses", db_index=False)
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="guesses")
    criteria_version = models.PositiveIntegerField()
    top_grade = models.PositiveSmallIntegerField(help_text="Of the scale that the study then had.")
    images = models.BinaryField(help_text="Ascending image ids, as little-endian 64-bit integers.")
    grades = models.BinaryField(help_text="Little-endian 32-bit floats.")
    guessed = models.PositiveIntegerField(help_text="How many of them are guesses.")
    inputs = models.CharField(max_length=12, blank=True, help_text="A digest of what the built-in model saw.")

    class Meta:
        verbose_name_plural = "topic guesses"
        constraints = [
            models.UniqueConstraint(
                name="topic_guesses_once", fields=["guesser", "topic", "criteria_version"]
            )
        ]

    @property
    def arrays(self) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        return np.frombuffer(self.images, IMAGE_ID), np.frombuffer(self.grades, SCORE)
