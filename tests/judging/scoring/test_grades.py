import csv
import io
import json
import zipfile

import numpy as np
import pytest
import pytrec_eval

from benchmarks import many_topics
from judging.commands.evaluate import main as evaluate
from judging.evaluation.measures import measure
from judging.judgments.recording import import_labels
from judging.scoring.run_sets import run_set_of
from judging.scoring.snapshots import freeze
from judging.setup.services import change_settings
from judging.studies.models import Query
from tests.cbir_site.api.conftest import client_for
from tests.judging.results.made_up import fetch, page, rows
from tests.judging.scoring import trec_dl


def graded_study(owner, **options):
    collection = many_topics.make_collection(200)
    return many_topics.make_study(owner, 8, runs=3, graded=True, collection=collection, **options)


def test_trec_deep_learning_2019_has_its_published_ndcg(owner, owner_client):
    study = trec_dl.make_study(owner)
    with (trec_dl.folder() / "published-ndcg10.txt").open() as file:
        published = {(row["runid"], row["topic"]): float(row["ndcg_cut_10"]) for row in csv.DictReader(file)}
    numbers = dict(Query.objects.values_list("name", "outside_id"))
    *table, means = rows(fetch(owner_client, "results", study, download="topics.csv"))
    runs = list(study.runs.values_list("name", flat=True))
    ours = {(run, numbers[row["Query"]]): float(row[run]) for row in table for run in runs}
    assert (len(runs), len(table)) == (37, 43)
    assert ours == pytest.approx({key: published[key] for key in ours}, abs=0.000051)
    expected = [np.mean([published[run, number] for number in numbers.values()]) for run in runs]
    assert [float(means[run]) for run in runs] == pytest.approx(expected, abs=0.000051)


def test_the_export_gives_the_pages_figures_by_the_command_and_by_trec_eval(
    owner, owner_client, tmp_path, capsys
):
    study = graded_study(owner)
    zipfile.ZipFile(io.BytesIO(fetch(owner_client, "exchange-export", study, "trec.zip"))).extractall(
        tmp_path
    )
    files, names = (
        sorted(tmp_path.glob("runs/*"), key=lambda path: path.stem[-1]),
        ["ndcg_cut_10", "map", "bpref"],
    )
    evaluate([str(tmp_path / "qrels.txt"), *map(str, files), "--json", *(f"-m{name}" for name in names)])
    commanded = [run["mean"] for run in json.loads(capsys.readouterr().out)["runs"].values()]
    qrels = pytrec_eval.parse_qrel((tmp_path / "qrels.txt").read_text().splitlines())
    oracle = pytrec_eval.RelevanceEvaluator(qrels, set(names), relevance_level=2)
    theirs = [oracle.evaluate(pytrec_eval.parse_run(path.read_text().splitlines())) for path in files]
    for name in names:
        table = rows(fetch(owner_client, "results", study, measure=name, download="topics.csv"))
        shown = pytest.approx([float(table[-1][f"run {n}"]) for n in range(3)])
        assert [np.mean([query[name] for query in run.values()]) for run in theirs] == shown
        assert [means[name] for means in commanded] == shown


def test_ndcg_leads_the_threshold_is_stated_and_a_snapshot_keeps_its_own(owner, owner_client):
    study, api = graded_study(owner), client_for(owner)
    text = page(owner_client, "results-statistics", study)
    assert "best, with nDCG@10" in text and "nDCG@10 by query" in text and "All topics" not in text
    assert "relevant from grade 2 (“Good”) up" in page(owner_client, "results", study, measure="MAP")
    address = f"/api/studies/{study.pk}/scores?measure=map"
    before, snapshot = api.get(address).json(), freeze(study, "first", owner).pk
    change_settings(study, threshold=3)
    assert api.get(address).json()["runs"] != before["runs"]
    assert api.get(f"{address}&snapshot={snapshot}").json() == before
    query = run_set_of(study).query_ids[0]
    for asked in ({}, {"snapshot": snapshot}):
        assert (
            page(owner_client, "results-side-by-side", study, query, **asked).count('data-verdict="grade_')
            == 20
        )


@pytest.mark.parametrize("name", ["nDCG@10", "map", "ERR"])
def test_however_the_unjudged_are_graded_scores_stay_within_their_extremes(owner, name):
    study, random = graded_study(owner, judged=0.8), np.random.default_rng(0)
    low, high = run_set_of(study).extremes(measure(name))
    for topic in study.topics.all():
        unjudged = topic.items.filter(grade=None).values_list("image", flat=True)
        import_labels(topic, {image: int(random.integers(4)) for image in unjudged}, "the rest")
    scores = run_set_of(study).scores(measure(name))
    assert (low <= scores + 1e-12).all() and (scores <= high + 1e-12).all() and (low < high).any()
