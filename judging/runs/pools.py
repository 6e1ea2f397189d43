"""Cutting topics' rankings at the depth, and keeping each pool equal to their union."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from django.db.models import BinaryField, Q, QuerySet
from django.db.models.functions import Substr
from numpy.typing import NDArray

from cbir_common.batches import batched
from judging.judgments import statements
from judging.judgments.models import PoolItem
from judging.runs.models import Pool, Ranking, Run
from judging.studies.models import Query, Study
from judging.studies.truths import NO_TRUTH, truths_of

IMAGE_ID = np.dtype("<i8")
SCORE = np.dtype("<f4")

Move = tuple[int, int, bool]
"""A topic, an image, and whether it is to be pooled there."""


def current_runs(study: Study) -> QuerySet[Run]:
    """Finished, not withdrawn, and made on the study's present images."""
    return study.runs.filter(finished__isnull=False, withdrawn=False, last_image_id=study.last_image_id)


def images_of(pool: Pool) -> NDArray[np.int64]:
    return np.frombuffer(pool.images, IMAGE_ID).reshape(len(pool.run_ids), len(pool.query_ids), pool.depth)


def cut(study: Study, topic_ids: Sequence[int], depth: int) -> list[Pool]:
    """One for each topic, unsaved. Left-out images go before the cut, so the results below them move up."""
    run_ids = list(current_runs(study).values_list("pk", flat=True))
    active = Query.objects.filter(withdrawn=False).defer("name", "text", "tags", "region")
    queries = [query for some in batched(topic_ids) for query in active.filter(topic__in=some)]
    own = {query.pk: query.own_images for query in queries}
    withdrawn = set(study.withdrawn_images.values_list("pk", flat=True))
    truths = truths_of(topic_ids)
    left_out = {
        query.pk: {*own[query.pk], *truths.get(query.topic_id, NO_TRUTH).ignored} for query in queries
    }
    needed = depth + len(withdrawn) + max(map(len, left_out.values()), default=0)
    run_at = {run_id: at for at, run_id in enumerate(run_ids)}
    query_at = {query_id: at for at, query_id in enumerate(own)}
    images = np.zeros((len(run_ids), len(queries), depth), IMAGE_ID)
    answered = np.zeros(images.shape[:2], bool)
    for run_id, query_id, head in _heads(run_ids, list(own), needed):
        kept = np.frombuffer(head or b"", IMAGE_ID)
        if (gone := left_out[query_id]) or withdrawn:
            kept = kept[[image not in withdrawn and image not in gone for image in kept.tolist()]]
        images[run_at[run_id], query_at[query_id], : len(kept)] = kept[:depth]
        answered[run_at[run_id], query_at[query_id]] = True
    asked = defaultdict(list)
    for query in queries:
        asked[query.topic_id].append(query.pk)

    def pool(topic_id: int) -> Pool:
        columns = [query_at[query_id] for query_id in asked[topic_id]]
        complete = np.atleast_1d(answered[:, columns].all(axis=1))
        return Pool(
            topic_id=topic_id,
            run_ids=run_ids,
            incomplete_run_ids=[run_id for run_id, whole in zip(run_ids, complete, strict=True) if not whole],
            query_ids=asked[topic_id],
            own_images=[own[query_id] for query_id in asked[topic_id]],
            depth=depth,
            images=images[:, columns].tobytes(),
        )

    return [pool(topic_id) for topic_id in topic_ids]


def _heads(run_ids: list[int], query_ids: list[int], length: int) -> Iterator[tuple[int, int, bytes]]:
    head = Substr("images", 1, length * IMAGE_ID.itemsize, output_field=BinaryField())
    for some in batched(query_ids):
        yield from Ranking.objects.filter(run__in=run_ids, query__in=some).values_list("run", "query", head)


def moves(pools: Sequence[Pool]) -> list[Move]:
    """What makes the topics' items match these pools."""
    wanted = {(pool.topic_id, image) for pool in pools for image in images_of(pool).ravel().tolist() if image}
    pooled = PoolItem.objects.filter(topic__in=[pool.topic_id for pool in pools], pooled=True)
    return [(*pair, pair in wanted) for pair in sorted(wanted ^ set(pooled.values_list("topic", "image")))]


def store(pools: Sequence[Pool]) -> None:
    """The caller holds their topics' locks."""
    fields = ["run_ids", "incomplete_run_ids", "query_ids", "own_images", "depth", "images"]
    Pool.objects.bulk_create(pools, update_conflicts=True, update_fields=fields, unique_fields=["topic"])


def outdated_copies(topic_ids: Sequence[int]) -> list[Query]:
    """The queries whose `labelled_copies` are not as stored, each with the right ones.

    A near copy is only a guess, so a label overrules it, unless a researcher has confirmed the guess.
    Complete ground truth has a label for every image.
    """
    guessing = Query.objects.filter(
        ~Q(near_copies=[]) & Q(near_copies__isnull=False) | ~Q(labelled_copies=[])
    )
    queries = [query for some in batched(topic_ids) for query in guessing.filter(topic__in=some)]
    guesses = {
        query: [(query.topic_id, image) for image in sorted(query.near_copies or [])]
        for query in queries
        if query.keeps_near_copies is None
    }
    found = statements.items_at([pair for pairs in guesses.values() for pair in pairs], "label")
    truths, outdated = truths_of(list({query.topic_id for query in guesses})), []
    for query in queries:
        complete_to = truths.get(query.topic_id, NO_TRUTH).complete_to
        right = [
            image
            for topic, image in guesses.get(query, [])
            if image <= complete_to or found.get((topic, image)) is not None
        ]
        if query.labelled_copies != right:
            query.labelled_copies = right
            outdated.append(query)
    return outdated
