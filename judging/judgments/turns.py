"""The topics that a sampling study hands out next, each for one small page."""

import time

from django.db import models

from cbir_common.database.statements import execute
from judging.studies.models import Study, Topic

SERVED = 1e6
"""A place beyond this is the time at which the topic was last handed out."""


class Turn(models.Model):
    topic = models.OneToOneField(Topic, models.CASCADE, primary_key=True, related_name="+")
    study = models.ForeignKey(Study, models.CASCADE, related_name="turns")
    place = models.FloatField(help_text="The lowest is handed out first.")
    size = models.PositiveIntegerField(help_text="Images on a page, until the topic is planned again.")


def take_turn(topic_id: int) -> int | None:
    """Sends the topic to the back, and gives the size of its page if it has one."""
    sql = "UPDATE judging_turn SET place = %s WHERE topic_id = %s RETURNING size"
    return next((size for (size,) in execute(sql, [time.time(), topic_id])), None)
