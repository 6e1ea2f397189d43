"""A region study's classes, which are its topics."""

from django.contrib.auth.models import User
from django.db import transaction

from judging.studies.models import Study
from judging.studies.topics import create_topic


@transaction.atomic
def add_classes(study: Study, titles: str, author: User) -> None:
    """One class for each line."""
    for title in filter(str.strip, titles.splitlines()):
        create_topic(study, title, author=author)
