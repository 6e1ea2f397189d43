from judging.learning.residual import queue_feedback_runs
from judging.setup.topics import revise
from judging.studies.models import current_criteria
from tests import builders


def told(study):
    """What each topic's assessors are shown."""
    return {
        topic.title: (
            (criteria := current_criteria(topic)).text,
            set(criteria.examples.values_list("pk", flat=True)),
            set(criteria.counter_examples.values_list("pk", flat=True)),
            list(topic.queries.values_list("name", "blob")),
        )
        for topic in study.topics.all()
    }


def test_a_residual_study_has_its_sources_queries_and_latest_criteria(judged, owner):
    topic, (old, good, bad) = judged.topics.last(), judged.images.values_list("blob", flat=True)[:3]
    revise(topic, owner, title=topic.title, criteria="first", examples=[old])
    revise(topic, owner, title=topic.title, criteria="second", examples=[good], counter_examples=[bad])
    queue_feedback_runs(judged, ["profile weights"], [], owner)
    builders.run_jobs()
    copied = told(judged.residuals.get().study)
    assert copied == told(judged) and copied[topic.title][:3] == ("second", {good}, {bad})
