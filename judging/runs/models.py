from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from cbir_common import charts
from cbir_common.jobs.models import Job
from judging.studies.models import Query, Study, Topic

RUN_LENGTH = 1000
UNKNOWN_IMAGE = 0
"""In a ranking, an id that names no image. It keeps its rank, and is not relevant."""


class Engine(models.Model):
    """Somebody's search engine behind HTTP: how to ask it, and how to read its answer."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="engines")
    name = models.CharField(max_length=80)
    url = models.CharField(max_length=2000)
    body = models.TextField(blank=True, help_text="JSON to post. Empty for a GET request.")
    results_path = models.CharField(max_length=500)
    id_path = models.CharField(max_length=500)
    picture_path = models.CharField(max_length=500, blank=True)
    title_path = models.CharField(max_length=500, blank=True)
    header_names = models.JSONField(default=list, blank=True)
    secret_file = models.CharField(max_length=32, blank=True, help_text="It holds the headers' values.")
    concurrency = models.PositiveSmallIntegerField(default=4)
    timeout = models.FloatField(default=10, help_text="Seconds for one request.")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(name="engine_name_once", fields=["study", "name"])]

    def __str__(self) -> str:
        return self.name


class Run(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="runs")
    name = models.CharField(max_length=420)
    method = models.CharField(max_length=400, blank=True, help_text="Empty for a run from another system.")
    engine = models.ForeignKey(Engine, models.SET_NULL, null=True, blank=True, related_name="runs")
    failures = models.JSONField(default=dict, blank=True, help_text="Why an engine gave no answer, by query.")
    provenance = models.JSONField(default=dict, blank=True)
    last_image_id = models.PositiveBigIntegerField(help_text="The study's images when the run was made.")
    hue = models.PositiveSmallIntegerField(default=0)
    withdrawn = models.BooleanField(default=False)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    created = models.DateTimeField(default=timezone.now)
    finished = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(name="run_name_once", fields=["study", "name"])]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.study_id, self.pk])

    @property
    def colour(self) -> str:
        return charts.colour(self.hue)


class Ranking(models.Model):
    """A run's answer to one query, as it was given: nothing is left out here, and it never changes."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="rankings", db_index=False)
    query = models.ForeignKey(Query, models.CASCADE, related_name="rankings")
    images = models.BinaryField(help_text="Image ids, best first, as little-endian 64-bit integers.")
    scores = models.BinaryField(help_text="Little-endian 32-bit floats.")
    milliseconds = models.FloatField(null=True, blank=True, help_text="How long an engine took to answer.")

    class Meta:
        constraints = [models.UniqueConstraint(name="ranking_once", fields=["run", "query"])]


class QueryVectors(models.Model):
    """Vectors for a study's queries, computed elsewhere to go with one import of the images' vectors."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="query_vectors", db_index=False)
    descriptor = models.CharField(max_length=100)
    index_version = models.PositiveIntegerField(help_text="The import that they go with.")
    fingerprint = models.CharField(max_length=12, help_text="Of the vectors. It names their folder.")

    class Meta:
        verbose_name_plural = "query vectors"
        constraints = [models.UniqueConstraint(name="query_vectors_once", fields=["study", "descriptor"])]

    @property
    def folder(self) -> Path:
        own = settings.DATA_DIR / "studies" / str(self.study_id) / "query-vectors"
        return own / self.descriptor / self.fingerprint


class Pool(models.Model):
    """A topic's rankings as they are pooled and scored. Derived: `pools.refresh` writes it."""

    topic = models.OneToOneField(Topic, models.CASCADE, primary_key=True)
    run_ids = models.JSONField()
    incomplete_run_ids = models.JSONField(help_text="Runs that lack one of the queries.")
    query_ids = models.JSONField()
    own_images = models.JSONField(help_text="For each query, the images left out as its own.")
    depth = models.PositiveSmallIntegerField()
    images = models.BinaryField(help_text="Image ids by run, query and rank; 0 ends a short ranking.")
