"""Storing a residual study. It is hidden until one last write shows it whole."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import F, Model, Q
from django.utils import timezone

from cbir_common.jobs.work import Work
from judging.learning.profiles import Examples
from judging.runs import pools, query_vectors
from judging.runs import services as runs
from judging.runs.models import Run
from judging.runs.residuals import Residual, Training
from judging.setup import topics
from judging.studies import staging
from judging.studies.locks import lock
from judging.studies.models import Criteria, Judge, Membership, Query, Study, Topic, current_criteria
from retrieval.engine import storage

INHERITED = ("depth", "scale", "threshold", "label_rule", "assessors_per_image", "overlap_percent")
ROWS_A_QUERY = 10
"""What writing a query or its ranking costs, in the rows that a batch is measured in."""

Plan = dict[str, Any]


def folder_of(source_id: int, job_id: int) -> Path:
    return settings.DATA_DIR / "studies" / str(source_id) / "residuals" / str(job_id)


def hold(
    folder: Path,
    plan: Plan,
    frozen: Sequence[Examples],
    trainings: Sequence[Training],
    answers: Mapping[str, runs.Answers],
) -> None:
    """Puts what was learned where `store` finds it. `plan` has the provenance, methods and outside runs."""
    entries = [
        {
            "id": one.topic.pk,
            "topic": {"title": one.topic.title, "criteria": one.topic.criteria},
            "training": _fields(training),
            "queries": [_fields(query) for query in one.queries],
        }
        for one, training in zip(frozen, trainings, strict=True)
    ]
    query_ids = [query.pk for one in frozen for query in one.queries]
    plan = plan | {"topics": entries, "query_ids": query_ids, "kinds": list(answers)}
    arrays: dict[str, Any] = {"plan": np.frombuffer(json.dumps(plan).encode(), np.uint8)}
    for number, by_query in enumerate(answers.values()):
        images, scores = zip(*(by_query[pk] for pk in query_ids), strict=True)
        arrays[f"edges{number}"] = np.cumsum([0, *map(len, images)])
        arrays[f"images{number}"], arrays[f"scores{number}"] = iter(images), iter(scores)
    storage.write(folder, arrays)


def _fields(row: Model) -> dict[str, Any]:
    names = (field.attname for field in row._meta.concrete_fields if field.name not in ("id", "topic"))
    return {name: getattr(row, name) for name in names}


def store(work: Work, source_id: int) -> None:
    assert work.job.parent
    source, user = Study.objects.get(pk=source_id), work.job.parent.owner
    arrays = storage.read(folder_of(source_id, work.job.parent.pk))
    plan = json.loads(arrays["plan"].tobytes())
    study = staging.of_job(work, source, last_image_id=plan["last_image_id"])
    _copy_topics(work, study, plan["topics"][study.topics.count() :], user)
    twins = Query.objects.filter(topic__study=study).values_list("pk", flat=True)
    originals = dict(zip(twins, plan["query_ids"], strict=True))
    places = {pk: at for at, pk in enumerate(plan["query_ids"])}
    learned = [Run(name=kind, provenance=plan["provenance"]) for kind in plan["kinds"]]
    for place, run in enumerate([*learned, *source.runs.filter(pk__in=plan["outside"]).order_by("pk")]):
        with work.transaction():
            copy = _copy_of(study, place, run, user)
        _copy_rankings(work, copy, originals, _stored(run) if run.pk else _held(arrays, place, places))
    _copy_examples(work, source, study, [entry["id"] for entry in plan["topics"]])
    query_vectors.hand_on(source, study, {original: twin for twin, original in originals.items()})
    with work.batch():
        _show(source, study, plan["provenance"]["training_labels"])
        # Methods search again, since their stored rankings could run short without the training images.
        runs.queue_runs(study, plan["methods"], user)
        work.finish({"summary": f"They are in the study “{study.name}”."})


def _copy_topics(work: Work, study: Study, entries: list[Plan], user: User | None) -> None:
    for part in work.parts(entries, lambda entry: ROWS_A_QUERY * len(entry["queries"])):
        pairs = [(Topic(study=study, **entry["topic"]), entry) for entry in part]
        with work.batch():
            topics.save_topics(study, [topic for topic, _ in pairs], user)
            Training.objects.bulk_create(Training(topic=topic, **entry["training"]) for topic, entry in pairs)
            Query.objects.bulk_create(
                Query(topic=topic, **query) for topic, entry in pairs for query in entry["queries"]
            )


def _copy_examples(work: Work, source: Study, study: Study, topic_ids: list[int]) -> None:
    twins = dict(zip(topic_ids, study.topics.all(), strict=True))
    current = Criteria.objects.filter(topic__study=source, version=F("topic__criteria_version"))
    for old in current.filter(Q(examples__isnull=False) | Q(counter_examples__isnull=False)).distinct():
        if twin := twins.get(old.topic_id):
            new = current_criteria(twin)
            with work.transaction():
                new.examples.set(old.examples.all())
                new.counter_examples.set(old.counter_examples.all())


Answering = Callable[[list[int]], runs.Answers]
"""A run's answers to some of the source's queries."""


def _held(arrays: Mapping[str, np.ndarray], number: int, places: Mapping[int, int]) -> Answering:
    edges, images, scores = (arrays[f"{name}{number}"] for name in ("edges", "images", "scores"))

    def answers(query_ids: list[int]) -> runs.Answers:
        spans = {pk: slice(*edges[places[pk] :][:2]) for pk in query_ids}
        return {pk: (images[span], scores[span]) for pk, span in spans.items()}

    return answers


def _stored(run: Run) -> Answering:
    def answers(query_ids: list[int]) -> runs.Answers:
        rows = run.rankings.filter(query__in=query_ids).values_list("query", "images", "scores")
        return {
            pk: (np.frombuffer(images, pools.IMAGE_ID), np.frombuffer(scores, pools.SCORE))
            for pk, images, scores in rows
        }

    return answers


def _copy_of(study: Study, place: int, run: Run, user: User | None) -> Run:
    """`run` gives the name and the provenance. An earlier attempt's copy is known by its place."""
    earlier = study.runs.order_by("pk")[place:].first()
    return earlier or runs.new_run(study, run.name, user, provenance=run.provenance, finished=timezone.now())


def _copy_rankings(work: Work, copy: Run, originals: Mapping[int, int], answering: Answering) -> None:
    for part in work.parts(runs.unanswered(copy).values_list("pk", flat=True), lambda _: ROWS_A_QUERY):
        found = answering([originals[pk] for pk in part])
        if answers := {pk: found[originals[pk]] for pk in part if originals[pk] in found}:
            with work.batch():
                runs.store_rankings(copy, answers)


def _show(source: Study, study: Study, label_count: int) -> None:
    lock(source)
    study.name, study.arrival = f"{source.name[:80]} (residual {source.residuals.count() + 1})", ""
    for field in INHERITED:
        setattr(study, field, getattr(source, field))
    study.created = timezone.now()
    study.save()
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
