from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

QUEUES = ("quick", "bulk", "neural")


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (JobState.QUEUED, JobState.RUNNING, JobState.WAITING)
STOPPED = (JobState.FAILED, JobState.CANCELLED)


class Job(models.Model):
    """Background work. This row is the truth; a broker message is only a nudge."""

    kind = models.CharField(max_length=200, help_text="Its name in the setting JOB_HANDLERS.")
    title = models.TextField()
    params = models.JSONField(default=dict)
    queue = models.CharField(max_length=10)
    scope = models.CharField(max_length=40, blank=True, help_text="Whose page lists it, such as study:3.")
    key = models.CharField(max_length=200, blank=True, help_text="Requests with one key share a job.")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="batches")
    waits_for = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="waiters")

    turn = models.PositiveIntegerField(default=0, help_text="A batch's place among its siblings.")
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED)
    attempt = models.PositiveIntegerField(default=0, help_text="Only the latest attempt may write.")
    interruptions = models.PositiveIntegerField(default=0)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    result = models.JSONField(default=dict, blank=True)
    error = models.TextField(blank=True)

    created = models.DateTimeField(default=timezone.now)
    due = models.DateTimeField(default=timezone.now)
    sent = models.DateTimeField(null=True, blank=True)
    started = models.DateTimeField(null=True, blank=True)
    lease_ends = models.DateTimeField(null=True, blank=True)
    finished = models.DateTimeField(null=True, blank=True)

    class Meta:
        app_label = "retrieval"  # where its table was first made
        indexes = [
            models.Index(fields=["state", "queue", "turn"]),
            models.Index(fields=["parent", "state"]),
            models.Index(fields=["scope", "state"]),
        ]
        constraints = [
            models.CheckConstraint(name="job_state_known", condition=models.Q(state__in=JobState.values)),
            models.UniqueConstraint(
                name="job_key_unstarted_once",
                fields=["key"],
                condition=models.Q(state="queued", attempt=0) & ~models.Q(key=""),
            ),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def stopped(self) -> bool:
        return self.state in STOPPED

    @property
    def time_left(self) -> timedelta | None:
        if not (self.active and self.started and 0 < self.done < self.total):
            return None
        return (timezone.now() - self.started) * ((self.total - self.done) / self.done)
