"""Queueing, making, storing and withdrawing runs."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count, groupby
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from numpy.typing import ArrayLike

from cbir_common.batches import batched
from cbir_common.charts import FIRST_HUES
from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.work import Work
from judging.runs import pools, query_vectors, updates
from judging.runs.models import RUN_LENGTH, Ranking, Run
from judging.runs.residuals import Training, training_images
from judging.studies.locks import lock
from judging.studies.models import Query, Study
from judging.studies.revisions import raise_revision
from retrieval.engine import methods
from retrieval.search.inputs import texts

MAX_RUNS = 500
MAX_NAME_LENGTH = 100
QUERIES_AT_ONCE = 100

Answers = Mapping[int, tuple[ArrayLike, ArrayLike]]
"""Image ids, best first, and their scores, by query id."""


def active_queries(study: Study) -> QuerySet[Query]:
    return Query.objects.filter(topic__study=study, withdrawn=False)


def listed_runs(study: Study) -> QuerySet[Run]:
    """Without those of an upload that is still being stored."""
    return study.runs.exclude(job__kind="import.runs", finished=None)


def require_queries(study: Study) -> None:
    if not active_queries(study).exists():
        raise InputError("The study has no queries yet. Add some under Topics first.")


def _hue(method: str, in_study: Mapping[int, str]) -> int:
    """The one that the method has in this study, or else in others, unless another run here has taken it."""
    if method in FIRST_HUES:
        return FIRST_HUES.index(method)
    elsewhere = Run.objects.filter(method=method).order_by("pk").values_list("hue", flat=True)[:1]
    known = [*(hue for hue, other in in_study.items() if other == method), *elsewhere] if method else []
    unused = (hue for hue in count(len(FIRST_HUES)) if hue not in in_study)
    return next((hue for hue in known if in_study.get(hue, method) == method), next(unused))


def new_run(study: Study, name: str, author: User | None, **fields: Any) -> Run:
    """Call it in a transaction."""
    return study.runs.create(author=author, **place_for(study, name, fields.get("method", "")), **fields)


def place_for(study: Study, name: str, method: str = "") -> dict[str, Any]:
    """For a run that joins the study. A name that is taken gets a number; a method keeps its colour."""
    lock(study)
    earlier = list(study.runs.values_list("name", "method", "hue"))
    if len(earlier) >= MAX_RUNS:
        raise InputError(f"A study holds at most {MAX_RUNS} runs.")
    taken = {taken_name for taken_name, _, _ in earlier}
    free = next(one for one in (name, *(f"{name} ({n})" for n in range(2, MAX_RUNS + 2))) if one not in taken)
    hue = _hue(method, {hue: other for _, other, hue in earlier})
    return {"name": free, "hue": hue, "last_image_id": study.last_image_id}


def checked_name(text: str) -> str:
    name = " ".join(text.split())
    if not (name.isprintable() and 0 < len(name) <= MAX_NAME_LENGTH):
        raise InputError(f"A run needs a name of 1 to {MAX_NAME_LENGTH} characters.")
    return name


@transaction.atomic
def rename_run(run: Run, name: str) -> None:
    if name == run.name:
        return
    name = checked_name(name)
    lock(run.study)
    if run.study.runs.filter(name=name).exclude(pk=run.pk).exists():
        raise InputError(f"The study already has a run named “{name}”.")
    run.name = name
    Run.objects.filter(pk=run.pk).update(name=name)
    # One topic is enough for open pages and caches to notice.
    for topic_id in run.study.topics.values_list("pk", flat=True)[:1]:
        raise_revision(topic_id)


def store_rankings(run: Run, answers: Answers, milliseconds: Mapping[int, float] | None = None) -> None:
    """Call it in a transaction. A query that has been deleted since it was asked is passed over."""
    lock(run.study)
    present = [
        pk
        for part in batched(list(answers))
        for pk in Query.objects.filter(pk__in=part).values_list("pk", flat=True)
    ]
    answers = _without_training(run.study_id, {pk: answers[pk] for pk in present})
    Ranking.objects.bulk_create(
        [
            Ranking(
                run=run,
                query_id=query_id,
                images=np.asarray(images, pools.IMAGE_ID).tobytes(),
                scores=np.asarray(scores, pools.SCORE).tobytes(),
                milliseconds=(milliseconds or {}).get(query_id),
            )
            for query_id, (images, scores) in answers.items()
        ],
        batch_size=200,
        ignore_conflicts=True,
    )


def _without_training(study_id: int, answers: Answers) -> Answers:
    """In a residual study no ranking holds a training image, whichever system made it."""
    if not Training.objects.filter(topic__study=study_id).exists():
        return answers
    topic_of = {
        pk: topic
        for part in batched(list(answers))
        for pk, topic in Query.objects.filter(pk__in=part).values_list("pk", "topic")
    }
    training = Training.objects.in_bulk(set(topic_of.values()))
    residual = {}
    for query_id, (images, scores) in answers.items():
        kept = ~np.isin(images, one.images if (one := training.get(topic_of[query_id])) else [])
        residual[query_id] = np.asarray(images)[kept], np.asarray(scores)[kept]
    return residual


def repeatable_methods(study: Study) -> list[str]:
    runs = study.runs.filter(withdrawn=False, last_image_id=study.last_image_id).exclude(method="")
    return list(dict.fromkeys(runs.values_list("method", flat=True)))


@transaction.atomic
def queue_runs(study: Study, method_texts: Iterable[str], user: User | None) -> list[Run]:
    """The run of each method. One that the study has already is not made again."""
    spelled = list(dict.fromkeys(str(methods.parse(text)) for text in method_texts))
    if not spelled:
        raise InputError("Tick at least one method.")
    require_queries(study)
    if names := _stumped(study, spelled):
        raise InputError(f"The study has text queries, which {names} cannot answer. {texts.TEXT_METHOD} can.")
    for method in spelled:
        query_vectors.of(study, method).require(active_queries(study))
    lock(study)
    runs = [_same_run(study, method) or new_run(study, method, user, method=method) for method in spelled]
    for run in runs:
        if run.withdrawn:
            withdraw_run(run, user, withdrawn=False)
            run.refresh_from_db()
        if not (run.job and run.job.active) and (not run.finished or unanswered(run).exists()):
            Run.objects.filter(pk=run.pk, finished=None).update(provenance={})  # it starts afresh
            queue(run, user, make_run)
    return runs


def _same_run(study: Study, method: str) -> Run | None:
    """The run that has given, or will give, just what the method would give now."""
    run = study.runs.filter(method=method, last_image_id=study.last_image_id).last()
    if not (run and run.provenance and (run.finished or (run.job and run.job.active))):
        return run
    from retrieval.indexes.store import usable_indexes

    indexes = usable_indexes(study.collection_id, run.provenance.get("indexes", {}))
    present = {"indexes": {name: index.provenance for name, index in indexes.items()}}
    present |= query_vectors.of(study, method).provenance
    return run if _versions(present) == _versions(run.provenance) else None


def _stumped(study: Study, spellings: Iterable[str]) -> str:
    """Those of the methods that cannot read the study's text queries, as a list for a message."""
    return texts.unable(spellings) if active_queries(study).exclude(text="").exists() else ""


def queue(run: Run, user: User | None, handler: jobs.Handler) -> None:
    scope, key = run.study.scope, f"run:{run.pk}"
    run.job = jobs.enqueue(handler, f"Run {run.name}", {"run_id": run.pk}, scope=scope, owner=user, key=key)
    run.save(update_fields=["job"])


def unanswered(run: Run) -> QuerySet[Query]:
    return active_queries(run.study).exclude(pk__in=run.rankings.values("query"))


def complete_runs(study: Study, user: User | None) -> None:
    """Has finished runs answer queries that came after them. The caller holds the study's lock."""
    if names := _stumped(study, repeatable_methods(study)):
        raise InputError(
            f"Every run answers every query, and {names} cannot search by text. "
            "Withdraw those runs, or put text queries in a study of their own."
        )
    for run in pools.current_runs(study).exclude(method=""):
        if unanswered(run).exists():
            queue(run, user, make_run)


def make_run(work: Work, run_id: int) -> None:
    from retrieval.indexes.services import ensure_indexes

    run = Run.objects.select_related("study__collection").get(pk=run_id)
    study = run.study
    if indexing := ensure_indexes(study.collection, run.method, work.job.owner):
        work.wait(indexing)
    # Withdrawn images are searched too, and left out later, so that restoring one needs no new run.
    allowed = np.fromiter(
        study.all_images.filter(pk__lte=run.last_image_id).values_list("pk", flat=True), np.int64
    )
    if not run.finished:
        with work.transaction():
            run.rankings.all().delete()
    done, training = 0, training_images(study.pk)
    while queries := list(unanswered(run).select_related("blob")):
        for left_out, alike in groupby(queries, lambda query: training.get(query.topic_id)):
            searched = np.setdiff1d(allowed, left_out) if left_out else allowed
            for part in batched(list(alike), QUERIES_AT_ONCE):
                _answer(work, run, part, searched)
                work.progress(done := done + len(part), max(done, len(queries)))
    with work.transaction():
        lock(study)
        Run.objects.filter(pk=run.pk, finished=None).update(finished=timezone.now())
        if unanswered(run).exists():  # a query came just now, and found the run unfinished
            queue(run, work.job.owner, make_run)
        updates.refresh_pools(study)


def _versions(provenance: dict[str, Any]) -> tuple[dict[str, int], dict[str, str]]:
    """An index keeps its version, and the vectors that it had, while new images extend it."""
    indexes = {name: index["version"] for name, index in provenance.get("indexes", {}).items()}
    return indexes, provenance.get("query_vectors", {})


def _answer(work: Work, run: Run, queries: Sequence[Query], allowed: np.ndarray) -> None:
    from retrieval.search.services import rank_batch

    given = query_vectors.of(run.study, run.method)
    asks = given.asks(queries)
    spare = max(len(query.own_images) for query in queries)
    batch = rank_batch(
        run.study.collection, run.method, asks, RUN_LENGTH + spare, allowed, run.study.depth + spare
    )
    provenance = batch.provenance | given.provenance
    if run.rankings.exists() and _versions(provenance) != _versions(run.provenance):
        raise InputError(
            "Its indexes have been fitted anew, or its vectors replaced, since it began. "
            "Queue the method as a new run."
        )
    with work.transaction():
        lock(run.study)
        if query_vectors.of(run.study, run.method) != given:
            return  # replaced just now, so these queries are asked again
        store_rankings(
            run, {query.pk: (one.ids, one.scores) for query, one in zip(queries, batch.rankings, strict=True)}
        )
        run.provenance = provenance
        run.save(update_fields=["provenance"])


@transaction.atomic
def withdraw_run(run: Run, user: User | None, withdrawn: bool = True) -> None:
    """It leaves the pools and scores. Labels of images that only it found still count as relevant."""
    lock(run.study)
    Run.objects.filter(pk=run.pk).update(withdrawn=withdrawn)
    updates.refresh_pools(run.study)
    complete_runs(run.study, user)
