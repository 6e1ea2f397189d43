from django.db import models


class ImageHost(models.Model):
    """A host from which the server may download a query image. Without a port, the scheme's usual one."""

    address = models.CharField(max_length=260, unique=True)

    class Meta:
        ordering = ["address"]

    def __str__(self) -> str:
        return self.address
