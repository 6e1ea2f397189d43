import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks import many_topics
from judging.judgments.recording import import_labels
from judging.studies.revisions import raise_revisions
from judging.team import workload
from judging.upkeep import follow_changed_topics

PAGES = """topics team team-judges team-workload team-agreement team-adjudication team-gold team-audit
feedback feedback-profiles feedback-runs feedback-experiments"""


def count_queries(work):
    with CaptureQueriesContext(connection) as queries:
        work()
    return len(queries)


@pytest.fixture
def make(owner):
    collection = many_topics.make_collection(300)
    return lambda topics, **more: many_topics.make_study(owner, topics, runs=2, collection=collection, **more)


def test_pages_and_upkeep_ask_the_database_no_more_for_more_topics(make, owner_client):
    def costs(study):
        item = study.topics.first().items.first()
        import_labels(item.topic, {item.image_id: not item.label}, "second")
        raise_revisions(list(study.topics.values_list("pk", flat=True)))
        addresses = {name: reverse(name, args=[study.pk]) for name in PAGES.split()}
        pages = {name: count_queries(lambda at=at: owner_client.get(at)) for name, at in addresses.items()}
        return pages | {"upkeep": count_queries(follow_changed_topics)}

    small, large = costs(make(110)), costs(make(330))
    assert [name for name in small if large[name] > small[name]] == []


def test_a_chooser_lists_topics_with_cases_first_and_finds_the_others(make, owner_client):
    study = make(150)
    last, address = study.topics.last(), reverse("team-adjudication", args=[study.pk])
    last.items.update(disputed=True)
    page = owner_client.get(address).context
    assert (page["topic"], page["topics"][0], len(page["topics"])) == (last, last, 100)
    assert owner_client.get(address, {"find": "q120"}).context["topic"].title == "query 120"


def test_a_large_studys_workload_is_exact_at_its_depth_and_close_at_others(make, monkeypatch):
    study = make(200, judged=0.5)
    shallow, own = workload.costs(study, [5, 10], 2)
    monkeypatch.setattr(workload, "SAMPLED_TOPICS", 50)
    estimate, exact = workload.costs(study, [5, 10], 2)
    assert (exact, estimate.estimated) == (own, True)
    assert estimate.pool == pytest.approx(shallow.pool, rel=0.1)
    assert estimate.judgments == pytest.approx(shallow.judgments, rel=0.25)
