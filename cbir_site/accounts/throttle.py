"""How many wrong passwords a name, and an address, may try."""

from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

PER_NAME = 8
# A name stops counting at its own limit, so one forgetful person cannot use up what a lab shares.
PER_ADDRESS = 100


def failure_limit(request: Any, credentials: dict[str, str] | None) -> int:
    """The limit for one name at one address: none at all where that address guesses at many names."""
    since = timezone.now() - settings.AXES_COOLOFF_TIME
    attempts = AccessAttempt.objects.filter(ip_address=request.axes_ip_address, attempt_time__gte=since)
    failures = attempts.aggregate(all=Sum("failures_since_start", default=0))["all"]
    return PER_NAME if failures < PER_ADDRESS else 0
