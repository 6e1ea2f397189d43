import hashlib

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from judging.studies.models import Role, Study


def fingerprint(secret: str) -> str:
    """Secrets are long and random, so a fast hash is enough to keep them out of the database."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Purpose(models.TextChoices):
    FIRST_ADMINISTRATOR = "first"
    ADMINISTRATOR = "administrator"
    RESEARCHER = "researcher"
    MEMBER = "member"
    RESET = "reset"


class Invitation(models.Model):
    """A link that works once: to make an account, to join a study, or to set a new password."""

    fingerprint = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=15, choices=Purpose)
    study = models.ForeignKey(Study, models.CASCADE, null=True, blank=True, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role, blank=True)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+"
    )
    made_account = models.BooleanField(default=False)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+"
    )
    expires = models.DateTimeField()
    used = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="member_has_study", condition=~Q(purpose="member") | Q(study__isnull=False)
            ),
            models.CheckConstraint(
                name="reset_has_user", condition=~Q(purpose="reset") | Q(user__isnull=False)
            ),
        ]

    @property
    def is_open(self) -> bool:
        return not self.used and self.expires > timezone.now()


class Token(models.Model):
    """A personal key to the API. It carries exactly its owner's roles."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    fingerprint = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(default=timezone.now)
