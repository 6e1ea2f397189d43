"""How long people take over an image, without their breaks."""

from itertools import chain

from django.db.models import Case, Count, Sum, When

from judging.judgments.models import Judgment
from judging.studies.models import Study, Topic
from judging.team.votes import for_each_topic

BREAK_SECONDS = 60
SECONDS_PER_IMAGE = 3
"""A pause is a break if it is longer than BREAK_SECONDS, plus this much for each image that it ended with."""


def timings(study: Study) -> dict[int, tuple[int, float]]:
    """By user id: how many marks were timed, and their seconds in all."""
    found: dict[int, tuple[int, float]] = {}
    for user_id, count, total in chain(*for_each_topic(study, "timings", _load)):
        before = found.get(user_id, (0, 0))
        found[user_id] = before[0] + count, before[1] + total
    return found


def _load(topic: Topic) -> list[tuple[int, int, float]]:
    """Confirming a page shares one pause equally among its marks, so their sum gives that pause back."""
    # Quick marks can hold no break, and make one group for each person.
    pause = [Case(When(seconds__gt=SECONDS_PER_IMAGE, then=name)) for name in ("created", "seconds")]
    timed = Judgment.objects.filter(item__topic=topic, seconds__isnull=False)
    groups = timed.values_list("assessor", *pause).annotate(count=Count("*"), total=Sum("seconds"))
    return [
        (user_id, count, total)
        for user_id, _, _, count, total in groups
        if total <= BREAK_SECONDS + SECONDS_PER_IMAGE * count
    ]
