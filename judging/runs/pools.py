"""Cutting a topic's rankings at the depth, and keeping its pool equal to their union."""

from collections import defaultdict

import numpy as np
from django.db import transaction
from django.db.models import BinaryField, QuerySet
from django.db.models.functions import Substr
from numpy.typing import NDArray

from cbir_common.batches import batched
from judging.judgments import labels
from judging.judgments.models import PoolItem
from judging.runs.models import Pool, Ranking, Run
from judging.studies.models import Study, Topic
from judging.studies.revisions import raise_revision

IMAGE_ID = np.dtype("<i8")
SCORE = np.dtype("<f4")


def current_runs(study: Study) -> QuerySet[Run]:
    """Finished, not withdrawn, and made on the study's present images."""
    return study.runs.filter(finished__isnull=False, withdrawn=False, last_image_id=study.last_image_id)


def images_of(pool: Pool) -> NDArray[np.int64]:
    return np.frombuffer(pool.images, IMAGE_ID).reshape(len(pool.run_ids), len(pool.query_ids), pool.depth)


def refresh_study(study: Study) -> None:
    for topic in study.topics.all():
        refresh(topic)


@transaction.atomic
def refresh(topic: Topic) -> None:
    raise_revision(topic.pk)
    study = Study.objects.get(pk=topic.study_id)
    pool = cut(study, topic, study.depth)
    pool.save()
    _match_items(topic, np.unique(images_of(pool)))


def cut(study: Study, topic: Topic, depth: int) -> Pool:
    """Left-out images go before the cut, so the results below them move up."""
    run_ids = list(current_runs(study).values_list("pk", flat=True))
    queries = list(topic.queries.filter(withdrawn=False))
    withdrawn = set(study.withdrawn_images.values_list("pk", flat=True))
    left_out = {query.pk: withdrawn.union(query.own_images) for query in queries}
    needed = depth + max(map(len, left_out.values()), default=0)
    heads = Ranking.objects.filter(run__in=run_ids, query__topic=topic, query__withdrawn=False).values_list(
        "run", "query", Substr("images", 1, needed * IMAGE_ID.itemsize, output_field=BinaryField())
    )
    run_at = {run_id: at for at, run_id in enumerate(run_ids)}
    query_at = {query.pk: at for at, query in enumerate(queries)}
    images = np.zeros((len(run_ids), len(queries), depth), IMAGE_ID)
    answered = np.zeros(images.shape[:2], bool)
    for run_id, query_id, head in heads:
        ranked = np.frombuffer(head or b"", IMAGE_ID).tolist()
        kept = [image for image in ranked if image not in left_out[query_id]][:depth]
        images[run_at[run_id], query_at[query_id], : len(kept)] = kept
        answered[run_at[run_id], query_at[query_id]] = True
    return Pool(
        topic=topic,
        run_ids=run_ids,
        incomplete_run_ids=[run_id for run_id, row in zip(run_ids, answered, strict=True) if not row.all()],
        query_ids=list(query_at),
        own_images=[query.own_images for query in queries],
        depth=depth,
        images=images.tobytes(),
    )


def _match_items(topic: Topic, pooled_ids: NDArray[np.int64]) -> None:
    pooled = set(pooled_ids.tolist()) - {0}
    moved = defaultdict(list)
    for item_id, image_id, was_pooled in topic.items.values_list("pk", "image", "pooled"):
        if was_pooled != (image_id in pooled):
            moved[not was_pooled].append(item_id)
        pooled.discard(image_id)
    for now_pooled, item_ids in moved.items():
        for part in batched(item_ids):
            PoolItem.objects.filter(pk__in=part).update(pooled=now_pooled)
    labels.create_items(topic.pk, sorted(pooled), pooled=True)
