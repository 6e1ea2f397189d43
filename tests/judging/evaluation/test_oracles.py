"""The same numbers as trec_eval 10.0's stored outputs and as pytrec_eval."""

import gzip
import json
import math
import random

import pytest
import pytrec_eval

from judging.commands.evaluate import main
from tests.requirements import real_data

# pytrec_eval interpolates as version 9 did; the stored outputs cover those two measures.
SHARED = pytrec_eval.supported_measures - {"runid", "relstring", "iprec_at_recall", "11pt_avg"}
FLAGS = [word for name in SHARED for word in ("-m", name)]


@pytest.mark.parametrize(
    ("output", "flags", "qrels", "run"),
    [
        ("out.test", "", "qrels.test", "results.test"),
        ("out.test", "", "qrels.test.with-comments", "results.test"),
        ("out.test.aq", "-m all_trec -q", "qrels.test", "results.test"),
        ("out.test.aqc", "-m all_trec -q -c", "qrels.test", "results.trunc"),
        ("out.test.aql", "-m all_trec -m relstring.20 -q -l2", "qrels.rel_level", "results.test"),
    ],
)
def test_the_output_is_trec_evals_to_the_byte(capsys, output, flags, qrels, run):
    folder = real_data("trec_eval")
    main([*flags.split(), str(folder / qrels), str(folder / run)])
    assert capsys.readouterr().out == (folder / output).read_text()


def assert_same(ours, theirs):
    assert theirs
    for query, values in theirs.items():
        expected = {name: math.exp(x) if name.startswith("gm_") else x for name, x in values.items()}
        floored = {name: max(x, 1e-5) if name.startswith("gm_") else x for name, x in ours[query].items()}
        assert floored == pytest.approx(expected, abs=1e-9), query


def test_the_robust_track_runs_equal_pytrec_eval(capsys):
    folder = real_data("robust03")
    paths = sorted((folder / "runs").iterdir())
    main([str(folder / "qrels.gz"), *map(str, paths), "--json", *FLAGS])
    ours = json.loads(capsys.readouterr().out)["runs"]
    with gzip.open(folder / "qrels.gz", "rt") as file:
        oracle = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(file), SHARED)
    assert len(ours) == 17
    for path in paths:
        with gzip.open(path, "rt") as file:
            assert_same(ours[path.name]["topics"], oracle.evaluate(pytrec_eval.parse_run(file)))


@pytest.mark.parametrize("seed", range(6))
def test_random_cases_with_ties_grades_and_gaps_equal_pytrec_eval(evaluate, seed):
    chance = random.Random(seed)
    names, level = [f"d{number}" for number in range(30)], 1 + seed % 2

    def some(value):
        return {name: value() for name in chance.sample(names, chance.randint(1, 30))}

    qrels = {f"q{i}": some(lambda: chance.choice([-1, 0, 0, 1, 1, 2, 4])) | {"z": 0} for i in range(40)}
    run = {query: some(lambda: chance.randint(-8, 8) / 4) for query in qrels}
    lines = [f"{query} Q0 {name} 0 {x} t\n" for query, scores in run.items() for name, x in scores.items()]
    chance.shuffle(lines)
    labels = [f"{query} 0 {name} {x}\n" for query, found in qrels.items() for name, x in found.items()]
    ours = evaluate("".join(labels), "".join(lines), flags=[*FLAGS, f"-l{level}"])["topics"]
    assert_same(ours, pytrec_eval.RelevanceEvaluator(qrels, SHARED, relevance_level=level).evaluate(run))
