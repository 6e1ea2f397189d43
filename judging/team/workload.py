"""What a depth would cost, before anybody is asked to judge it."""

import math
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import numpy as np
from django.db.models import Count, QuerySet, Sum
from numpy.typing import NDArray

from judging.judgments.models import PoolItem
from judging.judgments.pace import USUAL_SECONDS
from judging.runs import pools, updates
from judging.studies.models import Study, Topic
from judging.studies.topic_rows import topic_rows
from judging.studies.truths import NO_TRUTH, truths_of

SAMPLED_TOPICS = 400


@dataclass
class Cost:
    depth: int
    pool: int
    judgments: float
    seconds_each: float
    estimated: bool

    @property
    def time(self) -> timedelta:
        return timedelta(seconds=self.judgments * self.seconds_each)


def costs(study: Study, depths: Sequence[int], pace: float | None) -> list[Cost]:
    """A large study's other depths are its own depth's totals, scaled as a sample of its topics grows."""
    updates.require_settled(study)
    step = math.ceil(study.topics.count() / SAMPLED_TOPICS) or 1
    asked = [*depths, study.depth]
    rows = topic_rows(study, ("costs", step, *asked), partial(_forecast, study, asked, step)).array
    sizes, needed = rows[:, 1:].sum(axis=0).reshape(2, -1)
    if step > 1:
        _, size_now, needed_now = topic_rows(study, "needed", _needed).array.sum(axis=0)
        scale = size_now / sizes[-1] if sizes[-1] else step
        sizes, needed = sizes * scale, (needed_now + (needed - needed[-1]) * scale).clip(0)
    return [
        Cost(depth, round(size), judgments, pace or USUAL_SECONDS, step > 1 and depth != study.depth)
        for depth, size, judgments in zip(depths, sizes, needed, strict=False)
    ]


def _needed(topics: QuerySet[Topic]) -> NDArray[np.int64]:
    items = PoolItem.objects.filter(topic__in=topics.values("pk"), pooled=True)
    return np.array(items.values_list("topic").annotate(Count("pk"), Sum("needed")), np.int64).reshape(-1, 3)


def _forecast(study: Study, depths: Sequence[int], step: int, topics: QuerySet[Topic]) -> NDArray[np.float64]:
    """Each sampled topic's pool at each depth, then the judgments that each still needs."""
    topic_ids = [pk for pk in topics.values_list("pk", flat=True) if zlib.crc32(b"%d" % pk) % step == 0]
    # Images that have never been pooled need the average number of assessors.
    each = 1 + (study.assessors_per_image - 1) * study.overlap_percent / 100
    known: defaultdict[int, dict[int, int]] = defaultdict(dict)
    items = PoolItem.objects.filter(topic__in=topic_ids)
    for topic_id, image_id, count in items.values_list("topic", "image", "needed"):
        known[topic_id][image_id] = count
    truths, rows = truths_of(topic_ids), []
    for pool in pools.cut(study, topic_ids, max(depths)):
        ranked = pools.images_of(pool)
        images, first = np.unique(ranked.transpose(2, 0, 1), return_index=True)
        best_rank = (first // max(1, ranked.shape[0] * ranked.shape[1]) + 1)[images > 0]
        wanted, complete_to = known[pool.topic_id], truths.get(pool.topic_id, NO_TRUTH).complete_to
        needed = [wanted.get(image, each * (image > complete_to)) for image in images[images > 0].tolist()]
        within = best_rank <= np.array(depths)[:, None]
        rows.append([pool.topic_id, *within.sum(axis=1), *(within @ np.array(needed, float))])
    return np.array(rows, float).reshape(-1, 1 + 2 * len(depths))
