from django.db import models

from retrieval.collections.models import Collection, Image

MAX_KEYWORD_LENGTH = 200


class KeywordSource(models.TextChoices):
    FOLDER = "folder", "Folder names"
    EMBEDDED = "embedded", "Metadata in the files"
    TABLE = "table", "CSV files"


class Keyword(models.Model):
    """One keyword of one image, normalised. The collection is repeated so that a search reads one index."""

    collection = models.ForeignKey(Collection, models.CASCADE, related_name="keywords", db_index=False)
    image = models.ForeignKey(Image, models.CASCADE, related_name="keywords")
    text = models.CharField(max_length=MAX_KEYWORD_LENGTH)
    unaccented = models.TextField(help_text="The text as a search compares it.")
    source = models.CharField(max_length=10, choices=KeywordSource)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="keyword_once", fields=["collection", "text", "image", "source"])
        ]
        indexes = [models.Index(name="keyword_search", fields=["collection", "unaccented", "image"])]

    def __str__(self) -> str:
        return self.text
