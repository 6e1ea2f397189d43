"""Taking turns on PostgreSQL. SQLite has one writer at a time anyway."""

from django.db import connection, transaction

from judging.studies.models import Study, Topic


def lock(row: Study | Topic) -> None:
    """Until the transaction ends. A study comes before its topics, and topics in the order of their ids."""
    if connection.features.has_select_for_update:
        list(type(row).objects.select_for_update(no_key=True).filter(pk=row.pk).values_list("pk"))


def wait_for_saves(study: Study) -> None:
    """Returns once every judgment that has been given its id is committed, or never will be."""
    if connection.features.has_select_for_update:
        for topic in study.topics.only("pk"):
            with transaction.atomic():
                lock(topic)
