"""Telling caches, pages and background work that a topic has changed."""

from collections.abc import Sequence

from django.db.models import F

from cbir_common.batches import batched
from cbir_common.database.statements import execute
from cbir_common.errors import Deleted
from cbir_common.jobs import services as jobs
from judging.studies.locks import lock_topics
from judging.studies.models import Study, Topic


def raise_revision(topic_id: int) -> None:
    """Inside a transaction this is also the topic's lock, so call it before reading what you will change."""
    sql = """UPDATE judging_topic SET revision = revision + 1 WHERE id = %s
        AND NOT (SELECT deleted FROM judging_study WHERE id = study_id) RETURNING id"""
    if not execute(sql, [topic_id]):
        raise Deleted("This topic or its study was deleted.")


def raise_revisions(topic_ids: Sequence[int]) -> list[int]:
    """The same for many, in a transaction. Returns those that still exist."""
    present = lock_topics(topic_ids)
    for some in batched(present):
        Topic.objects.filter(pk__in=some).update(revision=F("revision") + 1)
    return present


def study_revision(study: Study) -> str:
    sql = "SELECT COUNT(*), COALESCE(SUM(revision), 0) FROM judging_topic WHERE study_id = %s"
    [(count, revisions)] = execute(sql, [study.pk])
    return f"{count}.{revisions}.{jobs.activity(study.scope)}"
