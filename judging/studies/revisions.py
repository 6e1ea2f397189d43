"""Telling caches, pages and background work that a topic has changed."""

from django.db import transaction
from django.db.models import Count, F, Sum
from django.utils.module_loading import import_string

from judging.studies.models import Study, Topic
from retrieval.jobs import services as jobs

FOLLOWERS: list[str] = ["judging.pooling.planning.follow", "judging.feedback.following.follow"]
"""Functions of a topic, called about a second after it changes. They only queue jobs, and quickly."""


def raise_revision(topic_id: int) -> None:
    """Inside a transaction this is also the topic's lock, so call it before reading what you will change."""
    Topic.objects.filter(pk=topic_id).update(revision=F("revision") + 1)


def study_revision(study: Study) -> str:
    topics = study.topics.aggregate(count=Count("*"), total=Sum("revision", default=0))
    return f"{topics['count']}.{topics['total']}.{jobs.activity(study.scope)}"


def notify_followers() -> None:
    """The supervisor calls this, so that saving a judgment pays nothing for what follows from it."""
    for topic in Topic.objects.filter(revision__gt=F("followed_revision")).select_related("study"):
        with transaction.atomic():
            Topic.objects.filter(pk=topic.pk).update(followed_revision=topic.revision)
            for follower in FOLLOWERS:
                import_string(follower)(topic)
