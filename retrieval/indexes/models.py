from pathlib import Path

from django.conf import settings
from django.db import models
from django.dispatch import receiver

from retrieval.collections.models import Collection
from retrieval.collections.pictures import late_pictures
from retrieval.engine.descriptors import added

added.home = lambda: settings.DATA_DIR / "models"


def collection_folder(collection_id: int) -> Path:
    return settings.DATA_DIR / "indexes" / str(collection_id)


class Index(models.Model):
    """One descriptor's vectors for a collection's images up to `last_image`, with what was fitted."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="indexes")
    descriptor = models.CharField(max_length=100)
    version = models.PositiveIntegerField(help_text="Raised by each new fit or import.")
    recipe = models.JSONField(help_text="The descriptor's version and parameters. A change means a rebuild.")
    fit_key = models.CharField(max_length=40, help_text="The name of this version's folder.")
    fitted_on = models.PositiveIntegerField(help_text="The size of the collection at the fit.")
    last_image = models.PositiveBigIntegerField()
    image_count = models.PositiveIntegerField()
    size = models.PositiveBigIntegerField(default=0, help_text="Bytes of vectors.")
    updated = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name_plural = "indexes"
        ordering = ["descriptor"]
        constraints = [models.UniqueConstraint(name="index_once", fields=["collection", "descriptor"])]

    def __str__(self) -> str:
        return f"{self.descriptor} version {self.version}"

    @property
    def folder(self) -> Path:
        return collection_folder(self.collection_id) / "descriptors" / self.descriptor / self.fit_key

    @property
    def fitted_folder(self) -> Path:
        return self.folder / "fitted"

    @property
    def vectors_folder(self) -> Path:
        return self.folder / "vectors" / str(self.last_image)

    @property
    def provenance(self) -> dict[str, object]:
        return {
            "version": self.version,
            "images": self.image_count,
            "fitted_on": self.fitted_on,
            **self.recipe,
        }


@receiver(late_pictures)
def outdate_indexes(collection_id: int, first: int, **_: object) -> None:
    """An index grows only at its end, so one that left these images out is built anew when next needed."""
    passed = Index.objects.filter(collection=collection_id, last_image__gte=first)
    passed.filter(recipe__has_key="extractor").update(recipe={})  # imported vectors need no picture
