import json
import subprocess
import sys

import numpy as np
import pytest
import pytrec_eval
from scipy import stats

from judging.commands.compare import main

QUERIES = [f"q{number}" for number in range(12)]


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Graded labels for d0 to d19. `new` is `good` with unjudged results at the top."""
    random = np.random.default_rng(0)
    qrels = {query: {f"d{n}": int(random.integers(4)) for n in range(20)} for query in QUERIES}
    runs = {
        name: {
            query: {image: grade + random.normal(0, noise) for image, grade in labels.items()}
            for query, labels in qrels.items()
        }
        for name, noise in (("good", 1), ("bad", 9))
    }
    runs["new"] = {
        query: scores | {f"n{n}": 50 + n for n in range(8)} for query, scores in runs["good"].items()
    }
    for name, content in (runs | {"qrels": qrels}).items():
        (tmp_path / name).write_text(json.dumps(content))
    monkeypatch.chdir(tmp_path)
    return qrels, runs


@pytest.fixture
def compare(files, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["qrels", *arguments, "--json"])
        return json.loads(capsys.readouterr().out) | {"status": stop.value.code}

    return run


def test_the_figures_are_those_of_trec_eval_and_scipy(files, compare):
    qrels, runs = files
    oracle = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10"})
    good, bad = (
        np.array([oracle.evaluate(runs[name])[query]["ndcg_cut_10"] for query in QUERIES])
        for name in ("good", "bad")
    )
    low, high = stats.ttest_rel(bad, good).confidence_interval()
    expected = {
        "measure": "nDCG@10",
        "baseline": good.mean(),
        "candidate": bad.mean(),
        "difference": (bad - good).mean(),
        "low": low,
        "high": high,
        "p": stats.permutation_test([bad - good], np.mean, permutation_type="samples").pvalue,
        "wins": np.sum(bad > good),
        "losses": np.sum(bad < good),
        "ties": 0,
        "verdict": "worse",
        "status": 1,
    }
    found = compare("good", "bad")
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "verdict", "status"),
    [
        ("bad good", "better", 0),
        ("good bad --max-drop 0.9", "level", 0),
        ("new new", "level", 0),
        ("good new", "unjudged", 3),
        ("new good", "unjudged", 3),
        ("good new --complete", "worse", 1),
        ("good bad -m ANMRR -l 3", "worse", 1),
    ],
)
def test_verdicts_and_exit_statuses(compare, arguments, verdict, status):
    found = compare(*arguments.split())
    assert (found["verdict"], found["status"]) == (verdict, status)


def test_bad_input_exits_with_2_and_no_django_is_loaded(files, tmp_path):
    (tmp_path / "broken").write_text("q0 Q0 d1 1 2 tag\nq0 Q0 d2 2 much tag\n")
    command = [sys.executable, "-X", "importtime", "-m", "cbir_site", "compare", "qrels", "good", "broken"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "broken, line 2" in done.stderr
    assert " django" not in done.stderr
