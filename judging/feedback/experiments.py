"""Feedback experiments: simulated rounds, with a study's labels as the user."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from numpy.typing import NDArray

from judging.evaluation.measures import measure
from judging.evaluation.rankings import NOT_RELEVANT, NOTHING, RELEVANT, Rankings
from judging.evaluation.significance import ALPHA, fewest_units, holm, margin_of_error, randomisation
from judging.feedback import profiles
from judging.feedback.models import Experiment
from judging.runs.models import RUN_LENGTH
from judging.runs.services import active_queries, ask_of
from judging.studies.models import Study, Topic
from retrieval.engine.feedback import simulation
from retrieval.engine.feedback.marks import Marks
from retrieval.engine.search import Query, Search
from retrieval.errors import InputError
from retrieval.feedback.profiles import answerable, learnable
from retrieval.jobs.services import enqueue
from retrieval.jobs.work import Work

QUERIES_PER_TOPIC = 25


@transaction.atomic
def queue_experiment(
    study: Study, method: str, strategies: Sequence[str], rounds: int, per_round: int, user: User
) -> Experiment:
    if not active_queries(study).filter(topic__items__label=True).exists():
        raise InputError("The labels play the user, and no topic with queries has a relevant one yet.")
    experiment = study.experiments.create(
        method=str(learnable(method)), strategies=list(strategies), rounds=rounds, per_round=per_round
    )
    params = {"experiment_id": experiment.pk}
    experiment.job = enqueue(conduct, "Simulate feedback", params, scope=study.scope, owner=user)
    experiment.save(update_fields=["job"])
    return experiment


def conduct(work: Work, experiment_id: int) -> None:
    experiment = Experiment.objects.select_related("study__collection").get(pk=experiment_id)
    if not work.has_batches(simulate_topic):
        profiles.open_study(work, experiment.study, experiment.method)
        topics = experiment.study.topics.values_list("pk", flat=True)
        work.spawn(simulate_topic, [({"experiment_id": experiment_id, "topic_id": pk}, 1) for pk in topics])
        work.wait()
    results = [result for result in work.results(simulate_topic) if result]
    if not results:
        raise InputError(f"No topic has both a relevant label and a query for {experiment.method}.")
    by_topic = np.array([result["means"] for result in results], float)
    experiment.findings = summarise(by_topic) | {"queries": sum(result["queries"] for result in results)}
    with work.transaction():
        experiment.save(update_fields=["findings"])


def simulate_topic(work: Work, experiment_id: int, topic_id: int) -> dict[str, Any] | None:
    """Among the topic's labelled images only, for of the others the simulated user could say nothing."""
    experiment = Experiment.objects.select_related("study__collection").get(pk=experiment_id)
    examples = profiles.examples_of(Topic.objects.get(pk=topic_id))
    opened = profiles.open_study(work, experiment.study, experiment.method)
    corpus = opened.search.corpus
    labels = Marks.of(corpus, examples.labels)
    relevant = corpus.mask(corpus.ids[labels.rows[labels.relevant]])
    scores = []
    for query in examples.queries[:QUERIES_PER_TOPIC] if relevant.any() else ():
        allowed = corpus.mask(corpus.ids[labels.rows]) & ~corpus.mask(query.own_images)
        search = replace(opened.search, allowed=allowed, shortlist=None)
        scores += [
            [
                score_rounds(search, asked, relevant & allowed, name, experiment.rounds, experiment.per_round)
                for name in experiment.strategies
            ]
            for asked in answerable(opened, [ask_of(query)])
        ]
    return {"means": _plain(mean_of(np.array(scores))), "queries": len(scores)} if scores else None


def score_rounds(
    search: Search, query: Query, relevant: NDArray[np.bool_], strategy: str, rounds: int, per_round: int
) -> NDArray[np.float64]:
    """For round 0 and each after it: residual AP with feedback, without it, and the relevant images marked.

    AP is NaN once every relevant image has been marked.
    """
    scores = np.full((rounds + 1, 3), np.nan)
    played = simulation.rounds(search, query, relevant, strategy, per_round, RUN_LENGTH)
    for line, now in zip(scores, islice(played, rounds + 1), strict=True):
        line[2] = found = now.marks.relevant.sum()
        if left := relevant.sum() - found:
            labels = np.full((2, RUN_LENGTH), NOTHING, np.int8)
            for codes, rows in zip(labels, (now.refined, now.unrefined), strict=True):
                codes[: len(rows)] = np.where(relevant[rows], RELEVANT, NOT_RELEVANT)
            line[:2] = measure("map").per_query(Rankings.of(labels, left, 0))
    return scores


def mean_of(scores: NDArray) -> NDArray[np.float64]:
    """Along the first axis, passing over NaN."""
    counts = (~np.isnan(scores)).sum(axis=0)
    return np.nansum(scores, axis=0) / np.where(counts, counts, np.nan)


def summarise(by_topic: NDArray) -> dict[str, Any]:
    """From (topics, strategies, rounds, 3). Topics are the units of the test: their queries share labels."""
    refined, unrefined, found = np.moveaxis(mean_of(by_topic), -1, 0)
    gains = np.moveaxis(by_topic[..., 0] - by_topic[..., 1], 0, -1)
    kept = [[some[~np.isnan(some)] for some in strategy] for strategy in gains]
    margins = [[margin_of_error(some[None])[0] for some in strategy] for strategy in kept]
    last = [strategy[-1] for strategy in kept]
    p = holm(np.array([randomisation(some)[0] if len(some) else np.nan for some in last]))
    findings = {"map": refined, "unrefined": unrefined, "found": found, "margin": margins, "p": p}
    return {name: _plain(np.array(values)) for name, values in findings.items()} | {
        "significant": (p < ALPHA).tolist(),
        "topics": len(by_topic),
        "fewest_topics": fewest_units(len(gains)),
    }


def _plain(values: NDArray) -> Any:
    """JSON has no NaN."""
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
