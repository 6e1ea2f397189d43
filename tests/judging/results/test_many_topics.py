"""Results of a study with too many queries for a bar each, and with tags and an engine."""

import re

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks import many_topics
from judging.pooling.planning import queue_planning
from judging.runs.models import Engine
from judging.scoring.models import Plan
from judging.scoring.run_sets import run_set_of
from judging.scoring.scorecards import MAP
from judging.scoring.snapshots import freeze
from judging.scoring.tables import KEPT
from judging.setup.queries import add_queries
from judging.setup.topics import create_topic
from judging.studies.models import Query
from tests import builders
from tests.cbir_site.api.conftest import client_for
from tests.judging.results.made_up import add_run, fetch, page, rows

PAGES = ["results", "results-curves", "results-compare", "results-significance", "results-tags"]
PAGES += ["results-statistics", "results-over-time", "pooling", "pooling-reusability", "pooling-replay"]


def make(owner, topics=70, **options):
    collection = many_topics.make_collection(200, f"for {topics}")
    study = many_topics.make_study(owner, topics, runs=3, judgments=False, collection=collection, **options)
    study.runs.update(engine=Engine.objects.create(study=study, name="shop"))
    return study


@pytest.mark.parametrize("judged", [1, 0.5])
def test_pages_grow_neither_in_size_nor_in_queries(owner, owner_client, judged):
    def costs(study):
        for name in PAGES:
            KEPT.clear()
            with CaptureQueriesContext(connection) as queries:
                text = page(owner_client, name, study)
            yield len(queries), len(text)

    some, many = (np.array(list(costs(make(owner, topics, judged=judged)))) for topics in (110, 330))
    assert many[:, 0].tolist() == some[:, 0].tolist() and (many[:, 1] < 1.1 * some[:, 1]).all()


def test_the_list_of_queries_is_filtered_sorted_and_paged(owner, owner_client):
    study = make(owner)
    scores, run = run_set_of(study).scores(MAP), study.runs.last()

    def listed(name="results-statistics", **asked):
        return [
            int(n)
            for n in re.findall(r">query (\d+)</a></(?:th|h3)>", page(owner_client, name, study, **asked))
        ]

    assert (listed(), listed(page=2)) == (list(range(60)), list(range(60, 70)))
    assert listed("results", page=2) == list(range(12, 24))
    assert listed(find="QUERY 1", tag="head") == listed("results", find="QUERY 1", tag="head") == [12, 15, 18]
    assert listed(order=f"run-{run.pk}") == np.argsort(scores[2], kind="stable")[:60].tolist()
    assert "Nothing matches" in page(owner_client, "results", study, tag="none")
    assert len(rows(fetch(owner_client, "results", study, download="topics.csv"))) == 71


def test_the_queries_that_won_and_lost_most_come_with_both_rankings(owner, owner_client):
    study = make(owner)
    gains, (first, _, last) = np.diff(run_set_of(study).scores(MAP)[::2], axis=0)[0], study.runs.all()
    text = page(owner_client, "results-compare", study, first=last.pk, second=first.pk)
    order = np.argsort(-gains).tolist()
    assert [int(n) for n in re.findall(r">query (\d+)</a></h4>", text)] == order[:3] + order[:-4:-1]
    assert text.count('<span class="shot"') == 6 * 2 * 5


def test_a_tag_has_the_mean_of_its_queries_on_the_page_in_the_api_and_in_a_snapshot(owner, owner_client):
    study, api = make(owner), client_for(owner)
    means = pytest.approx(run_set_of(study).scores(MAP)[:, 1::3].mean(axis=1).tolist())
    root = f"/api/studies/{study.pk}"
    made = api.post(f"{root}/snapshots", {"name": "first"}, content_type="application/json")
    assert (made.status_code, api.get(f"{root}/snapshots").json()["items"]) == (201, [made.json()])
    (row,) = (
        one
        for one in rows(fetch(owner_client, "results-tags", study, download="tags.csv"))
        if one["Tag"] == "torso"
    )
    assert [float(row[f"run {n}"]) for n in range(3)] == means and row["Scored queries"] == "23"
    live = api.get(f"{root}/scores/tags").json()
    assert [list(one["scores"].values()) for one in live["tags"] if one["tag"] == "torso"] == [means]
    Query.objects.update(tags=[])
    assert "By tag" not in page(owner_client, "results", study)
    assert api.get(f"{root}/scores/tags", {"snapshot": made.json()["id"]}).json() == live
    assert (
        api.delete(f"{root}/snapshots/{made.json()['id']}").status_code == 204
        and not study.snapshots.exists()
    )


def test_the_api_gives_the_pages_tests_and_a_part_of_the_topics(owner, owner_client):
    study, api = make(owner), client_for(owner)
    root, baseline = f"/api/studies/{study.pk}", study.runs.all()[1].pk
    table = rows(fetch(owner_client, "results-significance", study, first=baseline, download="baseline.csv"))
    (tests,) = api.get(f"{root}/significance", {"baseline": baseline}).json()["tests"]
    assert {run["name"]: run["t_test_holm"] for run in tests["runs"]} == pytest.approx(
        {row["Run"]: float(row["t-test, Holm"]) if row["t-test, Holm"] else None for row in table}
    )
    assert api.get(f"{root}/significance", {"baseline": 999}).status_code == 400
    whole, part = (
        api.get(f"{root}/scores", asked).json()["runs"][0] for asked in ({}, {"offset": 68, "limit": 5})
    )
    assert part["score"] == whole["score"] and part["queries"] == dict(list(whole["queries"].items())[68:])


def test_an_engines_older_runs_stay_on_its_chart_when_a_query_is_added(owner, owner_client):
    study = make(owner, 8)
    means = run_set_of(study).overall(MAP).tolist()

    def charted():
        table = rows(fetch(owner_client, "results-over-time", study, download="over-time.csv"))
        return [float(value) for row in table[::-1] for name, value in row.items() if name.endswith("MAP")]

    assert charted() == pytest.approx(means)
    assert f"shop has MAP {means[2]:.3f}, after {means[1]:.3f}" in page(
        owner_client, "results-over-time", study
    )
    engine = study.engines.get()
    study.runs.update(engine=None)
    add_queries(study, [Query(topic=create_topic(study, "late"), name="late", text="late")], owner)
    add_run(study, "newest")
    study.runs.update(engine=engine)
    assert charted()[:3] == pytest.approx(means)
    assert "on the 8 queries that all of the runs answer" in page(owner_client, "results-over-time", study)


def test_many_partly_judged_topics_get_their_limits_from_the_job(owner, owner_client):
    study, api = make(owner, judged=0.9), client_for(owner)
    address = f"/api/studies/{study.pk}/scores"
    rough = api.get(address).json()["runs"]
    queue_planning(study)
    builders.run_jobs()
    assert Plan.objects.count() == run_set_of(study).counts.incomplete.sum() < 70
    live = api.get(address).json()
    assert all(run["low"] <= run["score"] <= run["high"] for run in live["runs"])
    assert all(
        now["high"] - now["low"] < then["high"] - then["low"]
        for now, then in zip(live["runs"], rough, strict=True)
    )
    assert api.get(address, {"snapshot": freeze(study, "now", owner).pk}).json() == live
    assert "to bounds" in page(owner_client, "pooling", study)
