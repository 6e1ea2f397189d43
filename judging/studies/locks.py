"""Taking turns on PostgreSQL. SQLite has one writer at a time anyway."""

from judging.studies.models import Study, Topic


def lock(row: Study | Topic) -> None:
    """Until the transaction ends. A study comes before its topics, and topics in the order of their ids."""
    list(type(row).objects.select_for_update(no_key=True).filter(pk=row.pk).values("pk"))
