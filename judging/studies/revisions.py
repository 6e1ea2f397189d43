"""Telling caches, pages and background work that a topic has changed."""

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils.module_loading import import_string

from judging.studies.models import Study, Topic
from retrieval.compiled import compiled, execute
from retrieval.jobs import services as jobs

FOLLOWERS: list[str] = [
    "judging.studies.copies.follow_labels",
    "judging.pooling.planning.follow",
    "judging.feedback.following.follow",
]
"""Functions of a topic, called about a second after it changes. They leave long work to jobs."""


def raise_revision(topic_id: int) -> None:
    """Inside a transaction this is also the topic's lock, so call it before reading what you will change."""
    execute("UPDATE judging_topic SET revision = revision + 1 WHERE id = %s", [topic_id])


@compiled
def _revisions(study_id: int) -> QuerySet[Topic, int]:
    return Topic.objects.filter(study=study_id).values_list("revision", flat=True)


def study_revision(study: Study) -> str:
    revisions = _revisions(study.pk)
    return f"{len(revisions)}.{sum(revisions)}.{jobs.activity(study.scope)}"


def notify_followers() -> None:
    """The supervisor calls this, so that saving a judgment pays nothing for what follows from it."""
    changed = list(Topic.objects.filter(revision__gt=F("followed_revision")).select_related("study"))
    for topic in changed:
        for follower in FOLLOWERS:
            import_string(follower)(topic)
    # Only now, and in one short write: after a crash the followers are merely told twice.
    if changed:
        with transaction.atomic():
            for topic in changed:
                execute(
                    "UPDATE judging_topic SET followed_revision = %s WHERE id = %s",
                    [topic.revision, topic.pk],
                )
