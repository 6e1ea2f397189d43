"""Feedback runs. They are compared in a study of their own, which lacks the images they learned from."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from judging.learning import near_duplicates, profiles, residual_studies
from judging.learning.models import Profile, learning_of
from judging.learning.profiles import Examples
from judging.runs import pools, query_vectors
from judging.runs import services as runs
from judging.runs.models import RUN_LENGTH, Run
from judging.runs.residuals import Training
from judging.setup.topic_lists import taught, with_query
from judging.studies.models import Study, Topic
from retrieval.engine import methods
from retrieval.indexes.store import fingerprint
from retrieval.search.services import Opened

PROFILE, WEIGHTS = "profile", "profile weights"
KINDS = {
    PROFILE: "The learned weights, and what each topic's relevant pictures look like.",
    WEIGHTS: "The learned weights alone.",
}


def queue_feedback_runs(study: Study, kinds: Sequence[str], compared: Iterable[Run], user: User) -> Job:
    if hasattr(study, "residual"):
        raise InputError("This is a residual study already. Make feedback runs from the study it came from.")
    if not kinds or not set(kinds) <= set(KINDS):
        raise InputError(f"Tick at least one feedback run: {' or '.join(KINDS)}.")
    if not _taught(study).exists():
        raise InputError("Feedback runs learn from labels, and no topic with queries has a relevant one yet.")
    params = {"study_id": study.pk, "kinds": list(kinds), "run_ids": [run.pk for run in compared]}
    key = f"residual:{study.pk}:{fingerprint(params)}"
    return enqueue(make, "Make feedback runs", params, queue="bulk", scope=study.scope, owner=user, key=key)


def _taught(study: Study) -> QuerySet[Topic]:
    return taught(study.topics.filter(with_query(Q(withdrawn=False))))


def make(work: Work, study_id: int, kinds: list[str], run_ids: list[int]) -> dict[str, Any]:
    folder = residual_studies.folder_of(study_id, work.job.pk)
    for result in work.results(residual_studies.store):
        shutil.rmtree(folder, ignore_errors=True)
        return result
    source = Study.objects.select_related("collection").get(pk=study_id)
    start = learning_of(source).method
    opened = profiles.open_study(work, source, start)
    size = source.images.count()
    frozen = [one for one in map(profiles.examples_of, _taught(source)) if len(one.labels) < size]
    if not frozen:
        raise InputError("Every image has a label to learn from, so none is left to score a feedback run on.")
    digests = dict(source.all_images.exclude(blob=None).values_list("pk", "blob"))
    near = near_duplicates.near_copies(opened.search, digests, [one.labels for one in frozen], work.progress)
    copies = _copies(digests)
    trainings, used = [], []
    answers: dict[str, dict[int, Any]] = {kind: {} for kind in kinds}
    for done, (examples, alike) in enumerate(zip(frozen, near, strict=True), 1):
        used.append(profile := profiles.update(opened, examples))
        trainings.append(training := _training(examples, profile, copies, alike))
        for kind in kinds:
            answers[kind] |= _answers(opened, examples, profile, training, kind == PROFILE)
        work.progress(done, len(frozen))
    provenance = {
        "indexes": opened.indexes.provenance["indexes"],
        "profiles": {one.topic.title: {"version": one.version, "method": one.method} for one in used},
        "training_labels": sum(len(examples.labels) for examples in frozen),
        "scored_on": "the residual images: those that it did not learn from",
    }
    compared = pools.current_runs(source).filter(pk__in=run_ids)
    plan = {
        "provenance": provenance,
        "last_image_id": source.last_image_id,
        "methods": [start, *compared.exclude(method="").values_list("method", flat=True)],
        "outside": list(compared.filter(method="").values_list("pk", flat=True)),
    }
    shutil.rmtree(folder, ignore_errors=True)
    residual_studies.hold(folder, plan, frozen, trainings, answers)
    # This worker has a low priority, and would keep the write lock long.
    work.spawn(residual_studies.store, [({"source_id": study_id}, 0)], queue="quick")
    work.wait()


def _copies(digests: Mapping[int, str]) -> list[list[int]]:
    by_bytes = defaultdict(list)
    for image, digest in digests.items():
        by_bytes[digest].append(image)
    return [images for images in by_bytes.values() if len(images) > 1]


def _training(examples: Examples, profile: Profile, copies: list[list[int]], near: set[int]) -> Training:
    labels = examples.labels
    # The model takes every query as a relevant example, so the other queries must not find it.
    shown = {image for query in examples.queries for image in query.own_images}
    shown.update(labels, near)
    shown.update(*[images for images in copies if not shown.isdisjoint(images)])
    return Training(
        relevant=[image for image, label in labels.items() if label],
        not_relevant=[image for image, label in labels.items() if not label],
        copies=sorted(shown - labels.keys()),
        profile_version=profile.version,
    )


def _answers(
    opened: Opened, examples: Examples, profile: Profile, training: Training, steered: bool
) -> runs.Answers:
    asks = query_vectors.of(examples.topic.study, profile.method).asks(examples.queries)
    corpus, queries = opened.search.corpus, opened.queries(asks)
    if steered and (model := profiles.model_of(profile, opened)):
        queries = [model.steer(query) for query in queries]
    # Withdrawn images are searched too, as in any run.
    allowed = (corpus.ids <= examples.topic.study.last_image_id) & ~corpus.mask(training.images)
    weights = methods.parse(profile.method).weights
    search = replace(opened.search, weights=weights, allowed=allowed, shortlist=None)
    rankings = search.rank(queries, RUN_LENGTH + max(len(query.own_images) for query in examples.queries))
    pairs = zip(examples.queries, rankings, strict=True)
    return {query.pk: (corpus.ids[rows], scores) for query, (rows, scores) in pairs}
