"""What a depth would cost, before anybody is asked to judge it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from django.db.models import Avg, Count

from judging.judgments.models import Judgment
from judging.runs import pools
from judging.studies.models import Study

ASSUMED_SECONDS = 2.0
ENOUGH_TO_TIME = 50


@dataclass
class Cost:
    depth: int
    pool: int = 0
    judgments: float = 0
    seconds_each: float = ASSUMED_SECONDS

    @property
    def time(self) -> timedelta:
        return timedelta(seconds=self.judgments * self.seconds_each)


def measured_pace(study: Study) -> float | None:
    timed = Judgment.objects.filter(item__topic__study=study).aggregate(
        count=Count("seconds"), mean=Avg("seconds")
    )
    return timed["mean"] if timed["count"] >= ENOUGH_TO_TIME else None


def costs(study: Study, depths: Sequence[int], pace: float | None) -> list[Cost]:
    """Images that have never been pooled need the average number of assessors."""
    found = [Cost(depth, seconds_each=pace or ASSUMED_SECONDS) for depth in depths]
    each = 1 + (study.assessors_per_image - 1) * study.overlap_percent / 100
    for topic in study.topics.all():
        ranked = pools.images_of(pools.cut(study, topic, max(depths)))
        images, first = np.unique(ranked.transpose(2, 0, 1), return_index=True)
        best_rank = (first // max(1, ranked.shape[0] * ranked.shape[1]) + 1)[images > 0]
        known = dict(topic.items.values_list("image", "needed"))
        needed = np.array([known.get(image, each) for image in images[images > 0].tolist()], float)
        for cost in found:
            cost.pool += int((best_rank <= cost.depth).sum())
            cost.judgments += needed[best_rank <= cost.depth].sum()
    return found
