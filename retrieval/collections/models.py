from pathlib import Path

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

MAX_NAME_LENGTH = 500
TITLE = "title"


class Blob(models.Model):
    """A picture's bytes, stored once under their SHA-256. The size is that of the upright picture."""

    digest = models.CharField(max_length=64, primary_key=True)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    size = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return self.digest[:12]

    @property
    def path(self) -> Path:
        return blob_path(self.digest)


def blob_path(digest: str) -> Path:
    return settings.DATA_DIR / "images" / digest[:2] / digest


def title_alone() -> list[str]:
    return [TITLE]


class Collection(models.Model):
    name = models.CharField(max_length=100, unique=True)
    description = models.TextField(blank=True, max_length=2000)
    owners = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="owned_collections", blank=True)
    readers = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="shared_collections", blank=True)
    image_count = models.PositiveIntegerField(default=0, editable=False)
    field_names = models.JSONField(default=list, editable=False, help_text="Its images' fields, in order.")
    shown_fields = models.JSONField(default=title_alone, editable=False, help_text="What assessors see.")
    deleted = models.BooleanField(default=False, editable=False, help_text="Hidden, while its rows go.")
    created = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("collection", args=[self.pk])

    @property
    def scope(self) -> str:
        return f"collection:{self.pk}"


class Image(models.Model):
    """One that comes from a catalogue or an engine may have no picture yet. Once there, it never changes."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="images")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    blob = models.ForeignKey(Blob, models.PROTECT, null=True, blank=True, related_name="images")
    title = models.TextField(blank=True, db_default="", default="")
    fields = models.JSONField(blank=True, null=True, help_text="A catalogue's other columns, as text.")
    address = models.TextField(blank=True, db_default="", default="", help_text="The picture's URL or path.")
    problem = models.TextField(blank=True, db_default="", default="", help_text="Why there is no picture.")
    wanted = models.BooleanField(db_default=False, default=False, help_text="Its picture is to be fetched.")

    class Meta:
        constraints = [models.UniqueConstraint(name="image_name_once", fields=["collection", "name"])]
        indexes = [
            models.Index(fields=["collection", "blob"]),
            models.Index(name="image_problems", fields=["collection", "name"], condition=Q(problem__gt="")),
            models.Index(name="images_wanted", fields=["collection", "id"], condition=Q(wanted=True)),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("image", args=[self.pk])

    @property
    def thumbnail_url(self) -> str:
        return reverse("image-file", args=[self.pk, "thumb"])

    @property
    def large_url(self) -> str:
        return reverse("image-file", args=[self.pk, "large"])

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def has_url(self) -> bool:
        return self.address.lower().startswith(("http://", "https://"))


class SkippedFile(models.Model):
    """A file that an ingest did not add."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="skipped_files")
    job = models.ForeignKey("retrieval.Job", models.SET_NULL, null=True, related_name="skipped_files")
    name = models.TextField()
    reason = models.TextField()
    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class ImageHost(models.Model):
    """A host that the server may ask for pictures or results. Without a port, the scheme's usual one."""

    address = models.CharField(max_length=260, unique=True)

    class Meta:
        ordering = ["address"]

    def __str__(self) -> str:
        return self.address
