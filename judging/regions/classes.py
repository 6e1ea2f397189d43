"""A region study's classes, which are its topics."""

from django.contrib.auth.models import User
from django.db import transaction

from judging.regions.models import Detections, Drawing
from judging.regions.shapes import mention_of
from judging.studies.models import Study, Topic


@transaction.atomic
def add_classes(study: Study, titles: str, author: User) -> None:
    """One class for each line."""
    from judging.studies.topics import create_topic

    for title in filter(str.strip, titles.splitlines()):
        create_topic(study, title, author=author)


def is_drawn(topic: Topic) -> bool:
    """Whether any drawing, however old, or any run has a region of this class."""
    holders = Drawing.objects.filter(sheet__study=topic.study), Detections.objects.filter(run__study=topic.study)
    return any(rows.filter(shapes__contains=mention_of(topic.pk)).exists() for rows in holders)
