"""The guesses that count, as arrays. A guess is a grade on the study's scale, and may be a fraction."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from django.db.models import Exists, F, OuterRef, QuerySet
from numpy.typing import NDArray

from cbir_common.batches import SQL_LIST_SIZE
from judging.guesses.models import Guesser, TopicGuesses
from judging.runs.models import Pool
from judging.runs.pools import IMAGE_ID, SCORE, images_of
from judging.studies.models import Study

Ids = NDArray[np.int64]
Grades = NDArray[np.float32]


def top_grade(study: Study) -> int:
    return len(study.scale) - 1


def current_guesses() -> QuerySet[TopicGuesses]:
    """Like judgments, guesses lapse when their topic is sent back under new criteria."""
    return TopicGuesses.objects.filter(criteria_version__gte=F("topic__counts_from"))


def rows_of(guessers: Sequence[Guesser], topic_ids: Collection[int]) -> QuerySet[TopicGuesses]:
    """Of guessers of one study. Where the topics are very many, other topics' rows come too."""
    rows = current_guesses().filter(guesser__in=guessers, top_grade=top_grade(guessers[0].study))
    return rows.filter(topic__in=list(topic_ids)) if len(topic_ids) <= SQL_LIST_SIZE else rows


def counting(study_id: int) -> list[Guesser]:
    """Those that are switched on and have guesses."""
    own = current_guesses().filter(guesser=OuterRef("pk"), guessed__gt=0)
    guessers = Guesser.objects.filter(Exists(own), study=study_id, counts=True).select_related("study")
    return [
        guesser
        for guesser in guessers.annotate(newest_top=own.order_by("-pk").values("top_grade")[:1])
        if guesser.newest_top == top_grade(guesser.study)
    ]


def guesses_of(guessers: Sequence[Guesser], pools: Mapping[int, Ids]) -> dict[int, Grades]:
    """For each topic's id, (guessers, images): NaN where there is no guess. Newer criteria go first."""
    found = {pk: np.full((len(guessers), len(ids)), np.nan, SCORE) for pk, ids in pools.items()}
    place = {guesser.pk: at for at, guesser in enumerate(guessers)}
    if guessers:
        rows = rows_of(guessers, pools).order_by("criteria_version")
        for pk, topic_id, images, grades in rows.values_list("guesser", "topic", "images", "grades"):
            if topic_id in pools:
                said = looked_up(
                    np.frombuffer(images, IMAGE_ID), np.frombuffer(grades, SCORE), pools[topic_id]
                )
                np.copyto(found[topic_id][place[pk]], said, where=said >= 0)
    return found


def looked_up(images: Ids, grades: Grades, wanted: Ids) -> Grades:
    at = np.searchsorted(images, wanted)
    return np.where(np.append(images, 0)[at] == wanted, np.append(grades, np.nan)[at], np.nan).astype(SCORE)


def ranked_pools(study: Study, topic_ids: Collection[int] | None = None) -> dict[int, tuple[Ids, Ids]]:
    """For each topic that has a pool: its ascending image ids, and the best rank that any run gives each."""
    pools = Pool.objects.filter(topic__study=study).order_by("topic")
    if topic_ids is not None and len(topic_ids) <= SQL_LIST_SIZE:
        pools = pools.filter(topic__in=list(topic_ids))
    found = {}
    for pool in pools.defer("own_images", "incomplete_run_ids"):
        ids, first = np.unique(images_of(pool).T, return_index=True)
        if ids.any():
            found[pool.topic_id] = ids[ids > 0], first[ids > 0] // (len(pool.run_ids) * len(pool.query_ids))
    return found


def pools_of(study: Study, topic_ids: Collection[int] | None = None) -> dict[int, Ids]:
    return {pk: ids for pk, (ids, _) in ranked_pools(study, topic_ids).items()}
