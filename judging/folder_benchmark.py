"""Scoring a method on a collection whose folders are its categories, with each image in turn as the query."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from django.conf import settings
from threadpoolctl import threadpool_limits

from cbir_common.errors import InputError
from judging.evaluation.measures import Measure
from judging.evaluation.rankings import NOT_RELEVANT, NOTHING, RELEVANT, Rankings
from retrieval.collections.models import Collection
from retrieval.engine.methods import Method
from retrieval.search.services import open_search

RANKS_AT_ONCE = 1 << 21
NO_FOLDER = -1


def categories(collection: Collection) -> tuple[np.ndarray, np.ndarray]:
    """Image ids in ascending order, and a number for the folder of each."""
    images = list(collection.images.order_by("pk").values_list("pk", "name"))
    numbers = {"": NO_FOLDER}
    folders = np.array(
        [numbers.setdefault(name.rpartition("/")[0], len(numbers) - 1) for _, name in images], int
    )
    if len(set(folders.tolist())) < 2 or np.bincount(folders[folders != NO_FOLDER]).max() < 2:
        raise InputError(
            f"The folders of “{collection.name}” cannot serve as the truth: that takes two folders or more, "
            "one with two images or more. Ingest the folder that holds the category folders."
        )
    return np.array([image for image, _ in images]), folders


def score(
    collection: Collection, method: Method, measures: Sequence[Measure], limit: int | None = None
) -> dict[str, float]:
    """Over full rankings without the query's own image. An image with no other in its folder asks nothing."""
    ids, folders = categories(collection)
    opened = open_search(collection, method)
    corpus = opened.search.corpus
    if not np.array_equal(corpus.ids, ids):
        raise InputError(f"The indexes of {method} do not hold every image of the collection.")
    others = np.where(folders == NO_FOLDER, 0, np.bincount(folders + 1)[folders + 1] - 1)
    asking = np.flatnonzero(others)
    if limit and limit < len(asking):
        asking = np.sort(np.random.default_rng(0).choice(asking, limit, replace=False))

    def per_query(rows: np.ndarray) -> list[np.ndarray]:
        labels = np.full((len(rows), len(ids) - 1), NOTHING, np.int8)
        rankings = opened.rank([opened.stored_query([row]) for row in rows], len(ids))
        for line, row, ranking in zip(labels, rows, rankings, strict=True):
            found = ranking.rows[ranking.rows != row]
            line[: len(found)] = np.where(folders[found] == folders[row], RELEVANT, NOT_RELEVANT)
        judged = Rankings.of(
            labels,
            others[rows],
            len(ids) - 1 - others[rows],
            most_relevant=int(others.max()),
            own_left_out=True,
        )
        return [measure.per_query(judged) for measure in measures]

    step = int(np.clip(RANKS_AT_ONCE // len(ids), 1, 64))
    with threadpool_limits(1), ThreadPoolExecutor(settings.CORES) as pool:
        blocks = list(
            pool.map(per_query, (asking[start : start + step] for start in range(0, len(asking), step)))
        )
    columns = zip(measures, zip(*blocks, strict=True), strict=True)
    return {measure.name: float(measure.summarise(np.concatenate(values))) for measure, values in columns}
