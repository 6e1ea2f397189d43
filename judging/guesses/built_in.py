"""Guesses from SigLIP and DINOv2. They need no set-up, and follow the pool by themselves."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.work import Work
from judging.evaluation.likeness import guess_chances
from judging.guesses import services, vectors
from judging.guesses.briefs import Brief, await_pictures, briefs_of, digests_of, never_shown, union
from judging.guesses.models import NETWORKS, Guesser
from judging.guesses.reading import Ids, pools_of, rows_of, top_grade
from judging.studies.locks import lock
from judging.studies.models import Study
from retrieval.collections.fetching import take_turns
from retrieval.engine import descriptors
from retrieval.indexes.store import fingerprint

NAME = "SigLIP and DINOv2"
PROMPT = "Likeness to the topic's title, queries and examples."
IMAGES_AT_ONCE = 128
PAIRS_AT_ONCE = 20_000


class Task(NamedTuple):
    brief: Brief
    pool: Ids
    inputs: str


def missing() -> str | None:
    """How to install what it needs, or None when it can run."""
    return next(filter(None, (descriptors.get(name).missing() for name in NETWORKS)), None)


@transaction.atomic
def start(study: Study, user: User | None) -> Guesser:
    """Doing it again only takes up a job that has stopped."""
    from retrieval.engine.descriptors import dinov2, siglip

    if how := missing():
        raise InputError(how)
    lock(study)
    if not (guesser := study.guessers.filter(source=Guesser.Source.BUILT_IN).first()):
        # A folder's place on the server must not reach an export.
        sources = (one.NETWORK.source for one in (siglip, dinov2))
        model = " and ".join(Path(one).name if Path(one).is_dir() else one for one in sources)
        guesser = Guesser(study=study, source=Guesser.Source.BUILT_IN, name=NAME, model=model, prompt=PROMPT)
        services.save(guesser)
    if not guesser.busy:
        _queue(guesser, user)
    return guesser


def _queue(guesser: Guesser, user: User | None) -> None:
    params, scope, key = {"guesser_id": guesser.pk}, guesser.study.scope, f"guess:{guesser.pk}"
    title = f"Guess with {guesser}"
    guesser.job = jobs.enqueue(guess_pool, title, params, queue="neural", scope=scope, owner=user, key=key)
    Guesser.objects.filter(pk=guesser.pk).update(job=guesser.job)


def follow_changes(study: Study, topic_ids: Collection[int]) -> None:
    """A job that failed or was cancelled stays so until somebody starts it again."""
    guesser = study.guessers.filter(source=Guesser.Source.BUILT_IN, counts=True).select_related("job").first()
    job = guesser.job if guesser else None
    if guesser and not (job and (job.active or job.stopped)) and _tasks(guesser, topic_ids):
        _queue(guesser, job.owner if job else None)


def _tasks(guesser: Guesser, topic_ids: Collection[int] | None = None) -> list[Task]:
    """The topics whose pool, words or pictures are not those that were last seen."""
    pools = pools_of(guesser.study, topic_ids)
    absent = never_shown(guesser.study, union(pools.values()))
    pools = {pk: np.setdiff1d(ids, absent, assume_unique=True) for pk, ids in pools.items()}
    seen = dict(rows_of([guesser], pools).values_list("topic", "inputs"))
    tasks = (
        Task(brief, pools[pk], fingerprint([repr(brief), pools[pk].tolist()]))
        for pk, brief in briefs_of(pools).items()
    )
    return [task for task in tasks if task.inputs != seen.get(task.brief.topic_id)]


def guess_pool(work: Work, guesser_id: int) -> None:
    take_turns(work)
    guesser = services.for_job(guesser_id)
    # Nothing else follows the pool while this job is under way.
    while tasks := _tasks(guesser):
        pooled = union(task.pool for task in tasks)
        await_pictures(work, guesser.study, pooled)
        digests = digests_of(pooled)
        shown = np.array(sorted(digests), np.int64)
        _extract(work, guesser.study.collection_id, shown, digests)
        for some in _groups(tasks):
            said = _guess(guesser.study, some, shown)
            with work.transaction():
                services.store(guesser, said)
            if some[-1] is not tasks[-1] and work.keeps_others_waiting:
                work.requeue()


def _extract(work: Work, collection_id: int, image_ids: Ids, digests: dict[int, str]) -> None:
    lacking = vectors.lacking(collection_id, image_ids)
    done = len(image_ids) - len(lacking)
    work.progress(done, len(image_ids))
    for some in batched(lacking, IMAGES_AT_ONCE):
        vectors.extract(collection_id, some, digests)
        work.progress(done := done + len(some), len(image_ids))
        if done < len(image_ids) and work.keeps_others_waiting:
            work.requeue()


def _groups(tasks: list[Task]) -> Iterator[list[Task]]:
    largest = max(1, *(len(task.pool) for task in tasks))
    return batched(tasks, min(max(PAIRS_AT_ONCE // largest, 1), services.TOPICS_AT_ONCE))


def _guess(study: Study, tasks: list[Task], shown: Ids) -> list[services.Said]:
    ids = np.intersect1d(union(task.pool for task in tasks), shown)
    rows = {name: vectors.of_images(study.collection_id, name, ids) for name in NETWORKS if len(ids)}
    words = [[*filter(None, [task.brief.title]), *task.brief.texts] for task in tasks]
    texts = vectors.of_texts(sorted({text for some in words for text in some}))
    said = []
    for (brief, pool, inputs), some in zip(tasks, words, strict=True):
        pool, chances = np.intersect1d(pool, ids), np.zeros(0, np.float32)
        if len(pool):
            chances = guess_chances(
                {name: rows[name][np.searchsorted(ids, pool)] for name in NETWORKS},
                {name: vectors.of_pictures(name, brief.pictures) for name in NETWORKS if brief.pictures},
                np.array([texts[text] for text in some]) if some else None,
            )
        said.append(
            services.Said(brief.topic_id, brief.criteria_version, pool, chances * top_grade(study), inputs)
        )
    return said
