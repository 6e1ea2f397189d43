"""Shapes name their class inside JSON, where no foreign key can protect it."""

from judging.regions.models import Detections, Drawing
from judging.studies.models import Topic


def is_drawn(topic: Topic) -> bool:
    """Whether any drawing, however old, or any run has a region of this class."""
    mention = f'{{"topic":{topic.pk},'
    holders = (
        Drawing.objects.filter(sheet__study=topic.study),
        Detections.objects.filter(run__study=topic.study),
    )
    return any(rows.filter(shapes__contains=mention).exists() for rows in holders)
