"""Generated studies of one-query topics, with a model's guesses and an assessor who knows every grade."""

import numpy as np
from django.db import transaction

from benchmarks import many_topics
from judging.guesses import services
from judging.guesses.models import Guesser
from judging.judgments import queue, work
from judging.judgments.models import Assignment, PoolItem, verdict_of
from judging.judgments.recording import Mark, record_blind
from judging.scoring.run_sets import run_set_of
from judging.studies.revisions import raise_revisions
from tests.builders import run_jobs


def unjudged_study(owner, topics, runs=3):
    """Also gives its run set as it will be with the whole pool judged."""
    collection = many_topics.make_collection(200, f"for {topics}")
    study = many_topics.make_study(owner, topics, runs, graded=True, judgments=False, collection=collection)
    full = run_set_of(study)
    with transaction.atomic():
        PoolItem.objects.filter(topic__study=study).update(grade=None, label=None, needed=1)
        raise_revisions(full.topic_ids.tolist())
    return study, full


def add_guesses(study, full, too_high=0.3):
    """The true grades, with that share of them one higher. Gives the run set that has them as labels."""
    random, said = np.random.default_rng(0), []
    for table in full.tables:
        grades = np.minimum(table.grades + (random.random(len(table.grades)) < too_high), 3)
        said.append(services.Said(table.topic_id, 1, table.labelled, grades))
    guesser = Guesser.objects.create(study=study, name="Generous", source="file", model="generous")
    with transaction.atomic():
        services.store(guesser, said)
    topic_ids = np.repeat(full.topic_ids, [len(one.images) for one in said])
    return full.with_grades(
        topic_ids, *map(np.concatenate, zip(*((one.images, one.grades) for one in said), strict=True))
    )[0]


def answer(user, full, topic, page):
    table = full.only(topic).tables[0]
    tokens, images = zip(
        *Assignment.objects.filter(page=page).values_list("token", "item__image"), strict=True
    )
    grades = table.grades_of(np.array(images)).tolist()
    record_blind(
        user, [(token, Mark(verdict_of(grade, 4))) for token, grade in zip(tokens, grades, strict=True)]
    )


def judge_in_turn(user, study, full, pages, jobs_every=8):
    """As the Judge page does, with one page fetched ahead. Gives the topic of each page."""
    topic = study.topics.get(pk=work.first_open_topic(user.pk, study.pk))
    page, topics = queue.page_for(user, topic)["page"], []
    while page and len(topics) < pages:
        ahead = queue.page_onward(user, topic, [page]) if len(topics) + 1 < pages else (topic, {"page": None})
        answer(user, full, topic, page)
        topics.append(topic.pk)
        topic, page = ahead[0], ahead[1]["page"]
        if len(topics) % jobs_every == 0:
            run_jobs()
    run_jobs()
    return topics
