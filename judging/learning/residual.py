"""Feedback runs. They are compared in a study of their own, which lacks the images they learned from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from judging.learning import near_duplicates, profiles
from judging.learning.models import Profile, learning_of
from judging.learning.profiles import Examples
from judging.runs import pools, query_vectors
from judging.runs import services as runs
from judging.runs.models import RUN_LENGTH, Run
from judging.runs.residuals import Residual, Training
from judging.setup import topics
from judging.setup.topic_lists import taught, with_query
from judging.studies.models import Criteria, Judge, Membership, Query, Study, Topic, current_criteria
from retrieval.engine import methods
from retrieval.indexes.store import fingerprint
from retrieval.search.services import Opened

PROFILE, WEIGHTS = "profile", "profile weights"
KINDS = {
    PROFILE: "Each topic's learned weights and relevance model.",
    WEIGHTS: "Each topic's learned weights alone.",
}
INHERITED = (
    "collection",
    "last_image_id",
    "depth",
    "scale",
    "threshold",
    "label_rule",
    "assessors_per_image",
    "overlap_percent",
)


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


def make(work: Work, study_id: int, kinds: list[str], run_ids: list[int]) -> None:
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
    user, compared = work.job.owner, pools.current_runs(source).filter(pk__in=run_ids)
    outside = {run: _stored_answers(run) for run in compared.filter(method="")}
    with work.transaction():
        study = _copy_study(source, provenance["training_labels"])
        twins = _copy_topics(source, study, frozen, trainings, user)
        query_vectors.hand_on(source, study, twins)
        for kind in kinds:
            _store(study, kind, provenance, answers[kind], twins, user)
        for run, stored in outside.items():
            _store(study, run.name, run.provenance, stored, twins, user)
        # Methods search again, since their stored rankings could run short without the training images.
        runs.queue_runs(study, [start, *compared.exclude(method="").values_list("method", flat=True)], user)
        work.finish({"summary": f"They are in the study “{study.name}”."})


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


def _copy_study(source: Study, label_count: int) -> Study:
    name = f"{source.name[:80]} (residual {source.residuals.count() + 1})"
    study = Study.objects.create(name=name, **{field: getattr(source, field) for field in INHERITED})
    study.withdrawn_images.set(source.withdrawn_images.all())
    Membership.objects.bulk_create(
        Membership(study=study, user_id=member.user_id, role=member.role)
        for member in source.memberships.all()
    )
    Judge.objects.bulk_create(
        Judge(study=study, user_id=one.user_id, counts=one.counts, rulings_count=one.rulings_count)
        for one in source.judges.exclude(user=None)
    )
    Residual.objects.create(study=study, source=source, source_name=source.name, label_count=label_count)
    return study


def _copy_topics(
    source: Study, study: Study, frozen: Sequence[Examples], trainings: Sequence[Training], user: User | None
) -> dict[int, int]:
    """Returns the id of each query's twin. It holds the write lock, so it takes no statement for each."""
    new = {
        one.topic.pk: Topic(study=study, title=one.topic.title, criteria=one.topic.criteria) for one in frozen
    }
    for some in batched(list(new.values())):
        topics.save_topics(study, some, user)
    _copy_examples(source, new)
    for training, topic in zip(trainings, new.values(), strict=True):
        training.topic = topic
    Training.objects.bulk_create(trainings)
    twins = {query.pk: query for one in frozen for query in one.queries}
    for query in twins.values():
        query.pk, query.topic = None, new[query.topic_id]
    Query.objects.bulk_create(twins.values())
    return {original: twin.pk for original, twin in twins.items()}


def _copy_examples(source: Study, twins: Mapping[int, Topic]) -> None:
    current = Criteria.objects.filter(topic__study=source, version=F("topic__criteria_version"))
    for old in current.filter(Q(examples__isnull=False) | Q(counter_examples__isnull=False)).distinct():
        if twin := twins.get(old.topic_id):
            new = current_criteria(twin)
            new.examples.set(old.examples.all())
            new.counter_examples.set(old.counter_examples.all())


def _stored_answers(run: Run) -> runs.Answers:
    return {
        query: (np.frombuffer(images, pools.IMAGE_ID), np.frombuffer(scores, pools.SCORE))
        for query, images, scores in run.rankings.values_list("query", "images", "scores")
    }


def _store(
    study: Study, name: str, provenance: Any, answers: runs.Answers, twins: dict[int, int], user: User | None
) -> None:
    run = runs.new_run(study, name, user, provenance=provenance, finished=timezone.now())
    runs.store_rankings(run, {twins[query]: answer for query, answer in answers.items() if query in twins})
