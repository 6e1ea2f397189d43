"""How long people take over an image, without their breaks."""

import numpy as np
from django.db.models import Case, Count, QuerySet, Sum, When
from numpy.typing import NDArray

from judging.judgments.models import Judgment
from judging.studies.models import Study, Topic
from judging.studies.topic_rows import topic_rows

USUAL_SECONDS, ENOUGH_TO_TIME = 2.0, 50
"""What a judgment is taken to need, until so many have been timed."""
BREAK_SECONDS = 60
SECONDS_PER_IMAGE = 3
"""A pause is a break if it is longer than BREAK_SECONDS, plus this much for each image that it ended with."""


def measured_pace(study: Study) -> float | None:
    set_aside = study.set_aside
    timed = [timing for user_id, timing in timings(study).items() if user_id not in set_aside]
    count, total = np.array([(0, 0), *timed]).sum(axis=0)
    return total / count if count >= ENOUGH_TO_TIME else None


def timings(study: Study) -> dict[int, tuple[int, float]]:
    """By user id: how many marks were timed, and their seconds in all."""
    _, users, counts, seconds = topic_rows(study, "timings", _load).array.T
    users, at = np.unique(users, return_inverse=True)
    sums = zip(
        users.tolist(), np.bincount(at, counts).tolist(), np.bincount(at, seconds).tolist(), strict=True
    )
    return {int(user): (int(count), total) for user, count, total in sums}


def _load(topics: QuerySet[Topic]) -> NDArray[np.float64]:
    """Confirming a page shares one pause equally among its marks, so their sum gives that pause back."""
    # Quick marks can hold no break, and make one group for each topic and person.
    pause = [Case(When(seconds__gt=SECONDS_PER_IMAGE, then=name)) for name in ("created", "seconds")]
    timed = Judgment.objects.filter(item__topic__in=topics.values("pk"), seconds__isnull=False)
    groups = timed.values_list("item__topic", "assessor", *pause).annotate(Count("pk"), Sum("seconds"))
    rows = np.array([(topic, user, count, total) for topic, user, _, _, count, total in groups]).reshape(
        -1, 4
    )
    return rows[rows[:, 3] <= BREAK_SECONDS + SECONDS_PER_IMAGE * rows[:, 2]]
