"""The chores that no request starts: moving jobs along, following changed topics, and tidying."""

import logging
import threading
import time
from collections.abc import Callable

from django.contrib.sessions.backends.db import SessionStore
from django.db import connection

from cbir_common.jobs import purging, recovery
from cbir_common.jobs import services as jobs
from cbir_common.jobs.signals import queued
from cbir_site import celery
from cbir_site.submissions.middleware import forget_old_submissions
from judging import upkeep
from judging.exchange import leftovers
from judging.pages import arrivals
from retrieval.collections import uploads
from retrieval.ingest import deletion

logger = logging.getLogger(__name__)


def start() -> None:
    """In threads that end with the process. Several schedulers may run side by side."""
    queued.connect(celery.send)
    for chore, seconds in ((_tend_jobs, 1), (_tidy, 3600)):
        threading.Thread(target=_repeat, args=(chore, seconds), daemon=True).start()


def _tend_jobs() -> None:
    recovery.reconcile(celery.is_empty)
    leftovers.remove_leftovers()
    arrivals.remove_stopped()
    upkeep.follow_changed_topics()


def _tidy() -> None:
    purging.retry_stopped()
    jobs.prune()
    uploads.discard_abandoned()
    deletion.release_forgotten()
    SessionStore.clear_expired()
    forget_old_submissions()


def _repeat(chore: Callable[[], None], seconds: float) -> None:
    while True:
        try:
            chore()
        except Exception as error:  # the database or the broker is away; both come back
            logger.warning("Jobs cannot be checked just now: %s", error)
            connection.close()
        time.sleep(seconds)
