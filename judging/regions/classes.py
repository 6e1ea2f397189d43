"""A region study's classes, which are its topics."""

from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from judging.regions.models import Detections, Drawing
from judging.regions.revisions import changed
from judging.setup import topics
from judging.setup.topics import create_topic
from judging.studies.locks import lock
from judging.studies.models import Study, Topic


@transaction.atomic
def add_classes(study: Study, titles: str, author: User) -> None:
    """One class for each line that does not name one already."""
    lock(study)
    for title in (" ".join(line.split()) for line in titles.splitlines()):
        if title and not study.topics.filter(title__iexact=title).exists():
            create_topic(study, title, author=author)


@transaction.atomic
def delete_class(topic: Topic) -> None:
    changed(topic.study)
    if _is_drawn(topic):
        raise InputError("This class has been drawn or detected, so it is kept. You can rename it.")
    topics.delete_topic(topic)


def _is_drawn(topic: Topic) -> bool:
    """Whether any drawing, however old, or any run has a region of this class. No foreign key says so."""
    mention = f'{{"topic":{topic.pk},'
    holders = (
        Drawing.objects.filter(sheet__study=topic.study),
        Detections.objects.filter(run__study=topic.study),
    )
    return any(rows.filter(shapes__contains=mention).exists() for rows in holders)
