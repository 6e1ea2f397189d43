from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that is being carried out, or has been."""

    fingerprint = models.CharField(max_length=64, primary_key=True)
    onward = models.TextField(blank=True, help_text="The page that it led to. Empty until it is done.")
    created = models.DateTimeField(default=timezone.now)
