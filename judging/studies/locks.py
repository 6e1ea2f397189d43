"""Taking turns on PostgreSQL. SQLite has one writer at a time anyway."""

from collections.abc import Sequence

from django.db import connection, transaction

from cbir_common.batches import batched
from cbir_common.errors import Deleted
from judging.studies.models import Study, Topic

TOPICS_AT_ONCE = 250


def lock(row: Study | Topic) -> None:
    """Until the transaction ends. A study comes before its topics, and topics in the order of their ids."""
    if isinstance(row, Study):
        if (
            not Study.objects.select_for_update(no_key=True)
            .filter(pk=row.pk, deleted=False)
            .values_list("pk")
        ):
            raise Deleted("This study was deleted.")
    elif connection.features.has_select_for_update and not lock_topics([row.pk]):
        raise Deleted("This topic was deleted.")


def lock_topics(topic_ids: Sequence[int]) -> list[int]:
    """Returns those that still exist."""
    topics = Topic.objects.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True)
    return [pk for some in batched(sorted(topic_ids)) for pk in topics.filter(pk__in=some)]


def wait_for_saves(study: Study) -> None:
    """Returns once every judgment that has been given its id is committed, or never will be."""
    if connection.features.has_select_for_update:
        for some in batched(list(study.topics.values_list("pk", flat=True)), TOPICS_AT_ONCE):
            with transaction.atomic():
                lock_topics(some)
