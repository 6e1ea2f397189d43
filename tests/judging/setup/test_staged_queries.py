"""Query sets too large for one transaction: here, more than two queries."""

from datetime import timedelta

import pytest

from cbir_common.errors import InputError
from judging.pages.arrivals import remove_stopped
from judging.runs import pools
from judging.scoring.run_sets import run_set_of
from judging.setup import queries, topics
from judging.setup.query_sets import QueryRow, add_query_set
from judging.setup.services import create_study
from judging.studies import staging
from judging.studies.models import Query, Study, Topic
from tests.judging.results.made_up import add_run

ROWS = [
    QueryRow("red", id="q1", tags=["warm"]),
    *(QueryRow(f"shade {number}", topic="red") for number in range(3)),
    *(QueryRow(f"other {number}") for number in range(3)),
]


@pytest.fixture
def begun(collection, owner, monkeypatch):
    monkeypatch.setattr(queries, "AT_ONCE", 2)
    study = create_study("shop", collection, owner)
    add_query_set(study, [QueryRow("red")], owner)
    return study


def asked(study):
    return list(Query.objects.filter(topic__study=study).values_list("topic__title", "outside_id", "tags"))


def before_the_last_write(monkeypatch, act):
    store = pools.store

    def once(cut):
        monkeypatch.setattr(pools, "store", store)
        act()
        store(cut)

    monkeypatch.setattr(pools, "store", once)


def test_a_killed_import_shows_nothing_and_leaves_nothing(begun, owner, monkeypatch):
    def die():
        raise SystemExit

    before_the_last_write(monkeypatch, die)
    with pytest.raises(SystemExit):
        add_query_set(begun, ROWS, owner)
    remove_stopped()
    assert (asked(begun), begun.topics.count(), Query.objects.count()) == ([("red", "", [])], 1, 7)
    monkeypatch.setattr(staging, "LONGEST_SILENCE", timedelta(0))
    remove_stopped()
    assert [model.objects.count() for model in (Study, Topic, Query)] == [1, 1, 1]


def test_a_set_comes_in_whole_with_its_pools(begun, owner):
    add_run(begun, "early")
    assert len(add_query_set(begun, ROWS, owner).new) == 6
    others = [(f"other {number}", "", []) for number in range(3)]
    assert asked(begun) == [("red", "q1", ["warm"]), *others, *[("red", "", [])] * 3]
    run_set = run_set_of(begun)
    assert (run_set.counts.queries.tolist(), run_set.left_out) == ([4, 1, 1, 1], list(begun.runs.all()))
    assert (Study.objects.count(), Topic.objects.count()) == (1, 4)


def test_a_set_may_fill_a_study_to_its_limit(begun, owner, monkeypatch):
    monkeypatch.setattr(topics, "MAX_TOPICS", 3)
    topics.delete_topic(begun.topics.get())
    assert len(add_query_set(begun, ROWS[-3:], owner).new) == 3


def test_a_set_that_another_change_overtook_adds_nothing(begun, owner, monkeypatch):
    before_the_last_write(monkeypatch, lambda: topics.create_topic(begun, "other 1"))
    with pytest.raises(InputError, match="changed meanwhile"):
        add_query_set(begun, ROWS, owner)
    assert asked(begun) == [("red", "", [])]
