"""Telling caches, pages and background work that a topic has changed."""

from django.db.models import Count, Sum

from cbir_common.database.statements import execute
from cbir_common.jobs import services as jobs
from judging.studies.models import Study


def raise_revision(topic_id: int) -> None:
    """Inside a transaction this is also the topic's lock, so call it before reading what you will change."""
    execute("UPDATE judging_topic SET revision = revision + 1 WHERE id = %s", [topic_id])


def study_revision(study: Study) -> str:
    topics = study.topics.aggregate(count=Count("*"), revisions=Sum("revision", default=0))
    return f"{topics['count']}.{topics['revisions']}.{jobs.activity(study.scope)}"
