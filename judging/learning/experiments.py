"""Feedback experiments: simulated rounds, with a study's labels as the user."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from judging.learning import profiles
from judging.learning.models import Experiment
from judging.learning.rounds import mean_of, plain, score_rounds, summarise
from judging.runs.query_vectors import input_of
from judging.runs.services import active_queries
from judging.setup.topic_lists import taught
from judging.studies.models import Study, Topic
from retrieval.engine.feedback.marks import Marks
from retrieval.search.refining.profiles import answerable, learnable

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
        topics = taught(experiment.study.topics.all()).values_list("pk", flat=True)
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
            for asked in answerable(opened, [input_of(query)])
        ]
    return {"means": plain(mean_of(np.array(scores))), "queries": len(scores)} if scores else None
