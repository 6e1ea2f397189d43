"""Pages, downloads, snapshots, the report, the API and the command give the same figures."""

import html
import io
import json
import re
import zipfile

import numpy as np
import pytest
from django.db import transaction
from django.utils import timezone

from judging.commands.evaluate import main as evaluate
from judging.evaluation.measures import FAMILIES, measure, measures
from judging.judgments import queue
from judging.judgments.recording import Mark, import_labels, record, record_blind
from judging.results.listings import number
from judging.results.report import MEASURES
from judging.results.scope import Scope
from judging.runs import updates
from judging.runs.services import active_queries, new_run, store_rankings
from judging.scoring import estimating
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import freeze, study_state_of
from judging.setup.services import change_settings
from tests import builders
from tests.cbir_site.api.conftest import client_for
from tests.judging.results.made_up import fetch, page, rows, words

SKILLS = {"fair": 1.2, "good": 1.6, "poor": 0.2}


@pytest.fixture
def study(owner, tmp_path):
    """Each run sees relevance through noise. A topic has more relevant images than the depth."""
    collection = builders.make_collection(builders.picture_folder(tmp_path / "pictures", each=16), owner)
    study = builders.bare_study(collection, owner, queries=3, depth=12)
    images, random = list(study.images.order_by("name")), np.random.default_rng(0)
    for name, skill in SKILLS.items():
        answers = {}
        for query in active_queries(study).select_related("topic"):
            seen = [skill * (image.folder == query.topic.title) + random.normal() for image in images]
            answers[query.pk] = [images[at].pk for at in np.argsort(seen)[::-1]], range(len(images), 0, -1)
        with transaction.atomic():
            store_rankings(new_run(study, name, None, finished=timezone.now(), method=""), answers)
            updates.refresh_pools(study)
    return study


@pytest.fixture
def sampled(study, owner, monkeypatch):
    monkeypatch.setattr(queue, "PAGE_SIZE", 8)
    builders.run_jobs()
    for topic in study.topics.all():
        marks = [
            (tile.token, Mark("relevant" if tile.item.image.folder == topic.title else "not_relevant"))
            for tile in queue.next_page(owner, topic)
        ]
        record_blind(owner, marks)
    return study


def label_all_but(study, unjudged):
    """As an import would, so that nothing is drawn at random."""
    for topic in study.topics.all():
        items = list(topic.items.filter(pooled=True).select_related("image").order_by("image__blob"))
        verdicts = {item.image_id: item.image.folder == topic.title for item in items[unjudged:]}
        import_labels(topic, verdicts, f"all but {unjudged}")


def scores_of(owner, study, **asked):
    return client_for(owner).get(f"/api/studies/{study.pk}/scores", asked).json()


def table(client, name, study, key, *args, **asked):
    return rows(fetch(client, name, study, *args, download=f"{key}.csv", **asked))


def lead(text):
    return html.unescape(re.search('<p class="lead">(.*?)</p>', text)[1])


def test_a_partly_judged_pool_has_one_answer_everywhere(sampled, owner, owner_client):
    scores = scores_of(owner, sampled)
    runs, names = {run["name"]: run for run in scores["runs"]}, {r["id"]: r["name"] for r in scores["runs"]}
    estimated = pytest.approx({name: run["score"] for name, run in runs.items()})
    assert all(run["score"] != pytest.approx(run["on_labels"], abs=0.001) for run in runs.values())

    for name, key in [
        ("results", "estimates"),
        ("results", "leaderboard"),
        ("results-significance", "baseline"),
        ("results-significance", "these-topics-baseline"),
    ]:
        listed = table(owner_client, name, sampled, key)
        assert {row["Run"]: float(row["Estimated MAP"]) for row in listed} == estimated
        assert listed[0]["Run"] == names[scores["best"]]
    best = runs[names[scores["best"]]]
    for name in ("results-statistics", "results-significance", "results-compare"):
        said = lead(page(owner_client, name, sampled))
        assert said.startswith(best["name"]) and f"{best['score']:.3f}" in said, name
    for name in ("results", "results-report"):
        text = page(owner_client, name, sampled)
        assert lead(text).startswith(f"{best['name']} leads so far") and "Best possible" not in text
        assert f"{best['score']:.3f} {best['low']:.3f} to {best['high']:.3f}" in words(
            text.split("<script>")[0]
        )

    *by_topic, total = table(owner_client, "results", sampled, "topics")
    assert {name: float(total[name]) for name in runs} == estimated
    for topic, row in zip(sampled.topics.all(), by_topic, strict=True):
        values = {name: run["topics"][str(topic.pk)] for name, run in runs.items()}
        assert {name: float(row[name]) for name in runs} == pytest.approx(values)
        assert row["Best"] == max(values, key=values.get) == names[scores["best_by_topic"][str(topic.pk)]]
        assert f"{row['Best']} leads so far" in page(owner_client, "results-topic", sampled, topic.pk)
        *queries, _ = table(owner_client, "results-topic", sampled, "queries", topic.pk)
        assert {name: np.mean([float(one[name]) for one in queries]) for name in runs} == pytest.approx(
            values
        )


@pytest.mark.parametrize("name", ["MAP", "P@10"])
def test_without_an_estimate_no_winner_is_named(study, owner, owner_client, name):
    label_all_but(study, 30)
    scores = scores_of(owner, study, measure=name)
    assert {scores["best"], *scores["best_by_topic"].values()} == {None}
    for view in (
        "results",
        "results-statistics",
        "results-significance",
        "results-compare",
        "results-report",
    ):
        text = page(owner_client, view, study, measure=name)
        assert re.search("can be named (best|better) yet", lead(text)), view
        assert not re.search(r'<b>\d|"leads"|scores best here', text.partition("<script>")[0]), view
    assert {row["Best"] for row in table(owner_client, "results", study, "topics", measure=name)} == {""}
    assert [row["Run"] for row in table(owner_client, "results", study, "leaderboard", measure=name)] == [
        *SKILLS
    ]
    assert "Nothing to test yet" in page(owner_client, "results-significance", study, measure=name)


def test_a_winner_that_is_named_without_an_estimate_stays_the_winner(study):
    def winners():
        study_state = study_state_of(study)
        named = set()
        for family in FAMILIES:
            whole = Scorecard.of(study_state, measures([family.names[0]])[0])
            leaders = [np.flatnonzero(column).tolist() for column in whole.topic_leaders.T]
            each = [whole.of_topic(at).comparison for at in range(3)]
            assert leaders == [one.leaders if one else [] for one in each], family.names
            for at, one in enumerate([whole, *map(whole.of_topic, range(3))]):
                if one.comparison and one.comparison.winner is not None:
                    named.add((family.names[0], at, one.comparison.winner))
        return named

    early = set()
    for unjudged in (20, 6, 3, 1):
        label_all_but(study, unjudged)
        early |= winners()
    label_all_but(study, 0)
    assert {"map", "ANMRR", "bpref"} <= {name for name, _, _ in early} and early <= winners()


def test_a_snapshot_keeps_the_estimates_and_its_own_name_and_depth(sampled, owner, owner_client):
    def published(**asked):
        tables = [table(owner_client, "results", sampled, key, **asked) for key in ("estimates", "topics")]
        tests = table(owner_client, "results-significance", sampled, "these-topics-pairs", **asked)
        said = lead(page(owner_client, "results", sampled, **asked))
        return tables, tests, said, scores_of(owner, sampled, **asked)

    live, snapshot = published(), freeze(sampled, "early", owner).pk
    builders.label_by_folder(sampled)
    change_settings(sampled, name="Renamed", depth=5)
    assert published(snapshot=snapshot) == live
    for name in ("results", "results-report"):
        text = page(owner_client, name, sampled, snapshot=snapshot)
        assert "Renamed" not in text.partition("<script>")[0] and re.search("top 12|12 results", text)


def test_a_large_study_is_frozen_with_its_latest_labels(sampled, owner, monkeypatch):
    live = scores_of(owner, sampled)
    monkeypatch.setattr(estimating, "MOST_RESULTS_WHILE_WAITING", 0)
    assert scores_of(owner, sampled, snapshot=freeze(sampled, "large", owner).pk) == live


def test_a_snapshot_of_the_first_release_does_not_move(sampled, owner, owner_client):
    on_labels = [run["on_labels"] for run in scores_of(owner, sampled)["runs"]]
    old = freeze(sampled, "old", owner)
    del old.contents["estimates"], old.contents["near_copies"], old.contents["said"]["name"]
    old.save()
    assert [run["score"] for run in scores_of(owner, sampled, snapshot=old.pk)["runs"]] == on_labels
    best = table(owner_client, "results", sampled, "leaderboard", snapshot=old.pk)[0]
    assert float(best["MAP"]) == pytest.approx(max(on_labels)) and best["95% low"]
    assert "the order may be wrong" in best["Caveats"]


@pytest.mark.parametrize("unjudged", [0, 5])
def test_every_listed_measure_is_the_same_on_the_page_in_the_api_the_report_and_the_command(
    study, owner, owner_client, tmp_path, capsys, unjudged
):
    label_all_but(study, unjudged)
    usual, others = Scope(study_state_of(study), measure("MAP")).measure_choices().values()
    names = [*usual, *others]
    assert len(usual) == 5
    zipfile.ZipFile(io.BytesIO(fetch(owner_client, "exchange-export", study, "trec.zip"))).extractall(
        tmp_path
    )
    files = [str(next(tmp_path.glob(f"runs/*-{name}.txt"))) for name in SKILLS]
    evaluate([str(tmp_path / "qrels.txt"), *files, "--json", *(f"--measure={name}" for name in names)])
    printed = capsys.readouterr()
    assert ("estimates.csv" in printed.err) == bool(unjudged) == (tmp_path / "estimates.csv").exists()
    commanded, api = [run["mean"] for run in json.loads(printed.out)["runs"].values()], client_for(owner)
    for name in names:
        expected = pytest.approx([means[name] for means in commanded])
        runs = api.get(f"/api/studies/{study.pk}/scores", {"measure": name}).json()["runs"]
        assert [run["score"] for run in runs] == expected, name
        total = table(owner_client, "results", study, "topics", measure=name)[-1]
        assert [float(total[run]) for run in SKILLS] == expected, name

    for name in ("N-S", "infAP"):
        report = page(owner_client, "results-report", study, measure=name)
        listed = re.search('id="table-measures".*?<tbody>(.*?)</tbody>', report, re.S)[1]
        for run, means in zip(SKILLS, commanded, strict=True):
            cells = re.findall(r">([\d.]+)</td>", re.search(f"{run}</th>(.*?)</tr>", listed)[1])
            assert cells == [number(means[measure(one).name]) for one in (name, *MEASURES)]


def test_a_topic_that_loses_a_label_after_a_large_study_was_estimated_is_provisional(
    sampled, owner, owner_client, monkeypatch
):
    monkeypatch.setattr(estimating, "MOST_RESULTS_WHILE_WAITING", 0)
    topic = sampled.topics.first()
    record(topic, [(item.image_id, Mark("relevant")) for item in topic.items.filter(label=None)], owner)
    builders.run_jobs()
    record(topic, [(topic.items.first().image_id, Mark("undone"))], owner)
    assert "Provisional AP by query" in page(owner_client, "results-statistics", sampled, topic=topic.pk)
