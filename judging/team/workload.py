"""What a depth would cost, before anybody is asked to judge it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from judging.runs import pools
from judging.studies.models import Study, Topic
from judging.team.pace import timings
from judging.team.votes import for_each_topic

ASSUMED_SECONDS = 2.0
ENOUGH_TO_TIME = 50


@dataclass
class Cost:
    depth: int
    pool: int
    judgments: float
    seconds_each: float

    @property
    def time(self) -> timedelta:
        return timedelta(seconds=self.judgments * self.seconds_each)


def measured_pace(study: Study) -> float | None:
    set_aside = study.set_aside
    timed = [timing for user_id, timing in timings(study).items() if user_id not in set_aside]
    count, total = np.array([(0, 0), *timed]).sum(axis=0)
    return total / count if count >= ENOUGH_TO_TIME else None


def costs(study: Study, depths: Sequence[int], pace: float | None) -> list[Cost]:
    """Images that have never been pooled need the average number of assessors."""
    each = 1 + (study.assessors_per_image - 1) * study.overlap_percent / 100

    def of_topic(topic: Topic) -> list[tuple[int, float]]:
        ranked = pools.images_of(pools.cut(study, [topic.pk], max(depths))[0])
        images, first = np.unique(ranked.transpose(2, 0, 1), return_index=True)
        best_rank = (first // max(1, ranked.shape[0] * ranked.shape[1]) + 1)[images > 0]
        known = dict(topic.items.values_list("image", "needed"))
        needed = np.array([known.get(image, each) for image in images[images > 0].tolist()], float)
        return [((best_rank <= depth).sum(), needed[best_rank <= depth].sum()) for depth in depths]

    totals = np.reshape(for_each_topic(study, ("costs", *depths), of_topic), (-1, len(depths), 2)).sum(axis=0)
    return [
        Cost(depth, int(pool), judgments, pace or ASSUMED_SECONDS)
        for depth, (pool, judgments) in zip(depths, totals, strict=True)
    ]
