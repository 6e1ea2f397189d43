from cbir_common.jobs import work
from judging.learning.residual import queue_feedback_runs
from judging.setup.topics import revise
from judging.studies.access import studies_of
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


def test_a_residual_study_is_unseen_until_it_is_whole(judged, owner, monkeypatch):
    for name in ("FEWEST_ROWS", "FIRST_ROWS", "MOST_ROWS"):
        monkeypatch.setattr(work, name, 1)
    job = queue_feedback_runs(judged, ["profile weights"], [], owner)
    work.execute(job.pk)
    storing = job.batches.get().pk
    for _ in range(4):
        work.execute(storing, batches=2)
        assert list(studies_of(owner)) == [judged] and not judged.residuals.exists()
    builders.run_jobs()
    study = judged.residuals.get().study
    assert told(study) == told(judged) and study in studies_of(owner)
    assert study.runs.get(name="profile weights").rankings.count() == 6
    job.refresh_from_db()
    assert job.result == {"summary": "They are in the study “hues (residual 1)”."}
