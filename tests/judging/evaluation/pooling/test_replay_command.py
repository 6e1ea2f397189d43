import json

import numpy as np
import pytest
import pytrec_eval

from cbir_common.errors import InputError
from judging.commands.replay import main
from judging.evaluation.trec import read_qrels, read_run
from judging.pooling.descriptors import describer
from tests.requirements import real_data


@pytest.fixture
def replayed(capsys):
    def run(*words):
        main([*map(str, words), "--json"])
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def files(tmp_path):
    (tmp_path / "qrels").write_text("a/1 0 x 1\na/1 0 deep 1\na/2 0 y 2\nb/1 0 x 0\nunanswered 0 x 1\n")
    results = [
        "a/1 Q0 z 1 9 t",
        "a/1 Q0 x 2 8 t",
        "a/1 Q0 deep 3 7 t",
        "a/2 Q0 y 1 9 t",
        "b/1 Q0 x 1 9 t",
        "new Q0 x 1 9 t",
    ]
    (tmp_path / "run").write_text("\n".join(results))
    return tmp_path / "qrels", tmp_path / "run"


def test_full_is_map_on_the_pool_alone_over_the_topics_of_the_qrels(replayed, files):
    found = replayed(*files, "--budget", "100%", "--depth", 2)
    assert (found["pool"], found["judged"]) == (4, 4)
    assert found["runs"] == {"run": dict.fromkeys(["estimate", "low", "high", "full"], (0.5 + 1 + 0 + 0) / 4)}


def test_queries_of_a_folder_can_share_their_labels(replayed, files):
    found = replayed(*files, "--budget", 1, "--depth", 2, "--by-folder")
    assert found["runs"]["run"]["full"] == (0.25 + 0.5 + 0 + 0) / 4


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--budget", "15"], "such as 0.15 or 15%"),
        (["--budget", "nan"], "above 0"),
        (["--budget", "1", "--depth", "0"], "--depth"),
        (["--budget", "1", "--seed", "-1"], "--seed"),
        (["--budget", "1", "-m", "bpref"], "no estimate"),
        (["--budget", "1", "--strategy", "best"], "Choose from full"),
    ],
)
def test_bad_options_are_named(replayed, files, words, cause):
    with pytest.raises(InputError, match=cause):
        replayed(*files, *words)


def test_a_collection_is_indexed_for_the_classifier_and_must_hold_the_images(collection):
    looks = describer(collection.name)
    rows = looks([f"{hue}/{number}.jpg" for hue in ("red", "green", "blue") for number in range(8)])
    alike = (rows @ rows.T - 9 * np.eye(24)).argmax(axis=1)
    assert (alike // 8 == np.arange(24) // 8).mean() > 0.8
    with pytest.raises(InputError, match="“pink/0"):
        looks(["pink/0.jpg"])


def test_robust03_is_ranked_from_15_percent_and_full_equals_pytrec_evals(replayed):
    folder = real_data("robust03")
    paths = sorted((folder / "runs").iterdir())
    found = replayed(folder / "qrels.gz", *paths, "--budget", 0.15)
    assert found["judged"] == round(0.15 * found["pool"]) and found["tau"] > 0.85

    labels = {
        (query, name): label
        for query, name, label in read_qrels(folder / "qrels.gz").labels["query", "id", "label"].rows()
    }
    qrels, runs = {}, {path.name: {} for path in paths}
    for path in paths:
        for query, name, rank in read_run(path).results["query", "id", "rank"].rows():
            if rank <= 34:
                runs[path.name].setdefault(query, {})[name] = -float(rank)
                qrels.setdefault(query, {})[name] = labels.get((query, name), 0)
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"map"})
    for name, run in runs.items():
        expected = sum(one["map"] for one in evaluator.evaluate(run).values()) / len(qrels)
        assert found["runs"][name]["full"] == pytest.approx(expected)


def test_a_graded_measure_is_replayed_with_a_models_guesses(replayed, files, tmp_path):
    (tmp_path / "guesses").write_text("a/1 0 x 3\na/1 0 z 0\na/1 0 deep 1\n")
    found = replayed(*files, "--budget", 1, "--depth", 2, "-m", "nDCG@2", "--guesses", tmp_path / "guesses")
    assert (found["measure"], found["guessed"]) == ("nDCG@2", 2)
    assert found["runs"]["run"]["full"] == pytest.approx((1 / np.log2(3) + 1 + 0 + 0) / 4)

    (tmp_path / "guesses").write_text("other 0 x 1\n")
    with pytest.raises(InputError, match="guesses grades no pooled result"):
        replayed(*files, "--budget", 1, "--guesses", tmp_path / "guesses")
