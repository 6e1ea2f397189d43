"""What follows a change to a topic. The scheduler calls it, so that saving a judgment pays nothing for it."""

from django.db import transaction
from django.db.models import F

from cbir_common.database.statements import execute
from judging.learning import profile_jobs
from judging.pooling import planning
from judging.setup import copies
from judging.studies.models import Topic


def follow_changed_topics() -> None:
    changed = list(Topic.objects.filter(revision__gt=F("followed_revision")).select_related("study"))
    for topic in changed:
        copies.follow_labels(topic)
        planning.follow(topic)
        profile_jobs.follow(topic)
    # Only now, and in one short write: after a crash the topics are merely followed twice.
    if changed:
        with transaction.atomic():
            for topic in changed:
                execute(
                    "UPDATE judging_topic SET followed_revision = %s WHERE id = %s",
                    [topic.revision, topic.pk],
                )
