"""Two engines find nothing for one query of three, and the other two answers are perfect."""

import json
import zipfile
from io import BytesIO

import pytest
import pytrec_eval
from django.utils import timezone

from judging.commands import evaluate
from judging.exchange.gate import Terms, queue_gate
from judging.judgments.recording import import_labels
from judging.runs import updates
from judging.runs.services import active_queries, new_run, store_rankings
from judging.setup.query_sets import QueryRow, add_query_set
from judging.setup.services import create_study
from tests import builders
from tests.cbir_site.api.conftest import client_for
from tests.judging.results.made_up import page


@pytest.fixture
def silent(collection, owner):
    study = create_study("typed", collection, owner, depth=3)
    add_query_set(study, [QueryRow(text=hue, id=hue) for hue in builders.HUES], owner)
    for name in ("old", "new"):
        found = {query: study.images.filter(name=f"{query.text}/0.jpg") for query in active_queries(study)}
        answers = {query.pk: [] if query.text == "blue" else [one.get().pk] for query, one in found.items()}
        run = new_run(study, name, owner, finished=timezone.now())
        store_rankings(run, {pk: (images, images) for pk, images in answers.items()})
    updates.refresh_pools(study)
    builders.label_by_folder(study)
    return study


def figures_of(study, owner, folder, capsys):
    """By the API, by the gate, and by `relevue evaluate` and pytrec_eval on the export."""
    api, root = client_for(owner), f"/api/studies/{study.pk}"
    gate = queue_gate(*study.runs.all(), Terms(), owner)
    builders.run_jobs()
    gate.refresh_from_db()
    zipfile.ZipFile(BytesIO(api.get(f"{root}/exports/trec.zip").getvalue())).extractall(folder)
    qrels, run = folder / "qrels.txt", min((folder / "runs").iterdir())
    evaluate.main([str(qrels), str(run), "-m", "map", "--json"])
    printed, said = capsys.readouterr()
    peer = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels.read_text().splitlines()), {"map"})
    assert peer.evaluate(pytrec_eval.parse_run(run.read_text().splitlines())) == {
        "red": {"map": 1},
        "green": {"map": 1},
    }
    scores, mean = api.get(f"{root}/scores").json(), json.loads(printed)["runs"][run.name]["mean"]["map"]
    assert scores["runs"][0]["score"] == pytest.approx(mean) == gate.result["baseline"]
    return scores, gate.result["notices"], said, (folder / "notes.txt").read_text()


def test_without_labels_the_query_is_left_out_and_every_figure_says_so(silent, owner, tmp_path, capsys):
    scores, gate, said, notes = figures_of(silent, owner, tmp_path, capsys)
    assert scores["unfound"] == 1
    assert [(run["score"], run["with_unfound"]) for run in scores["runs"]] == [(1, pytest.approx(2 / 3))] * 2
    assert "queries left out because neither run found anything for them, which flatters both: 1" in gate
    assert "none of the study's runs found anything for them, which flatters all: 1" in said
    assert "No run found anything" in notes


def test_results_says_what_the_scores_would_be_with_the_query(silent, owner_client):
    assert "With 0 for it, MAP is: old 0.667 and new 0.667." in page(owner_client, "results", silent)


def test_with_a_label_the_query_scores_0(silent, owner, tmp_path, capsys):
    import_labels(silent.topics.get(title="blue"), {silent.images.get(name="blue/0.jpg").pk: 1}, "known")
    scores, gate, said, notes = figures_of(silent, owner, tmp_path, capsys)
    assert scores["unfound"] == 0
    assert [(run["score"], run["with_unfound"]) for run in scores["runs"]] == [
        (pytest.approx(2 / 3), None)
    ] * 2
    assert "queries for which the baseline has no result: 1" in gate
    assert "scored as if nothing was retrieved: 1 (blue)" in said and "flatters" not in said
    assert "pytrec_eval, and trec_eval without -c, skip a query" in notes


def test_the_api_lists_all_topics_unless_it_is_given_a_limit(silent, owner):
    def listed(**asked):
        scores = client_for(owner).get(f"/api/studies/{silent.pk}/scores", asked).json()
        return len(scores["runs"][0]["topics"]), scores["topic_count"]

    assert [listed(), listed(offset=2), listed(offset=9), listed(limit=2)] == [(3, 3), (1, 3), (0, 3), (2, 3)]
