"""A region study's classes, which are its topics."""

from django.contrib.auth.models import User
from django.db import transaction

from judging.studies.locks import lock
from judging.studies.models import Study
from judging.studies.topics import create_topic


@transaction.atomic
def add_classes(study: Study, titles: str, author: User) -> None:
    """One class for each line that does not name one already."""
    lock(study)
    for title in (" ".join(line.split()) for line in titles.splitlines()):
        if title and not study.topics.filter(title__iexact=title).exists():
            create_topic(study, title, author=author)
