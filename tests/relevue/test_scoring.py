"""`evaluate`, `evaluate_vectors` and `compare`, and their guide."""

import json
import os
import re
import subprocess
import sys
from collections import namedtuple
from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl
import pytest
import pytrec_eval

import relevue
from benchmarks.harness import ROOT
from judging.commands.evaluate_vectors import main
from tests.requirements import missing
from tests.tex import compile_latex

NAMES = ["map", "ndcg_cut_10", "P_5"]
Label = namedtuple("Label", "query_id doc_id relevance")


def clusters(count=120, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    classes = np.arange(count) % 12
    centres = np.random.default_rng(9).normal(size=(12, 8))
    return centres[classes] + noise * random.normal(size=(count, 8)), classes


def trec_means(qrels, run, names=NAMES):
    by_query = pytrec_eval.RelevanceEvaluator(qrels, names).evaluate(run).values()
    return pytest.approx({name: np.mean([one[name] for one in by_query]) for name in names}, abs=1e-9)


def by_cosine(queries, gallery, rows, columns, own=False):
    cosines = queries @ (gallery / np.linalg.norm(gallery, axis=1, keepdims=True)).T
    return {str(q): {str(g): cosines[q, g] for g in columns if not (own and q == g)} for q in rows}


def by_class(run, query_classes, classes):
    return {q: {g: int(query_classes[int(q)] == classes[int(g)]) for g in found} for q, found in run.items()}


def test_every_form_of_a_run_scores_as_in_pytrec_eval(tmp_path):
    random = np.random.default_rng(0)
    qrels = {str(q): {str(d): int(random.integers(3)) for d in range(0, 30, 2)} for q in range(5)}
    run = {str(q): {str(d): float(random.integers(9)) for d in range(30)} for q in range(5)}
    labels, results = ([(int(q), int(d), x) for q in one for d, x in one[q].items()] for one in (qrels, run))
    (tmp_path / "qrels").write_text("".join(f"{q} 0 {d} {label}\n" for q, d, label in labels))
    (tmp_path / "run").write_text(json.dumps(run))
    forms = [
        (qrels, run),
        (tmp_path / "qrels", str(tmp_path / "run")),
        (
            pd.DataFrame(labels, columns=["qid", "docno", "label"]),
            pd.DataFrame(results, columns=["qid", "docno", "score"]),
        ),
        (
            pl.DataFrame(labels, ["query", "image", "relevance"], orient="row"),
            pl.DataFrame(
                [(q, d, 9 - x) for q, d, x in results], ["query", "image", "distance"], orient="row"
            ),
        ),
        (
            [Label(*one) for one in labels],
            {np.int64(q): {np.int64(d): np.float32(x) for d, x in run[q].items()} for q in run},
        ),
    ]
    for form in forms:
        assert relevue.evaluate(*form, NAMES) == trec_means(qrels, run)


def test_lists_are_positives_or_rankings_and_a_dictionary_has_no_order():
    means = relevue.evaluate({"a b": {"x y"}, 2: [7]}, {"a b": ["w", "x y"], 2: np.array([7, 8])}, "MRR")
    assert (means, means.per_query["MRR"].tolist()) == ({"MRR": 0.75}, [1, 0.5])
    with pytest.warns(relevue.Notice, match="ordered by score"):
        assert relevue.evaluate({"q": [19]}, {"q": {n: n for n in range(20)}}, "P@1") == {"P@1": 1}


def test_results_may_be_pairs_and_their_ids_floats():
    rows = np.array([[1, 8, 0.9], [1, 7, 0.5]])
    columns = dict(zip(["qid", "docno", "score"], rows.T, strict=True))
    for run in {1: [(8, 0.9), (7, 0.5)]}, {1: rows[:, 1:]}, pd.DataFrame(columns), pl.DataFrame(columns):
        assert relevue.evaluate({1: [7]}, run, "MRR") == {"MRR": 0.5}


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ({"q": {"a": 1, "b": float("nan")}}, "the run, entry 2: the score “nan” is not a number"),
        (
            pd.DataFrame({"query": ["q", None], "image": ["a", "b"], "score": 1}),
            "row 2: the query is missing",
        ),
        (pl.DataFrame({"query": ["q"], "image": ["a"]}), "none is known as the score"),
        (np.eye(2), "must be a path, a data frame or"),
        ({}, "the run is empty"),
        ({"q": {"a", "b"}}, "are a set, which has no order"),
        ("absent.txt", "absent.txt cannot be read"),
    ],
)
def test_a_bad_run_is_named(run, cause):
    with pytest.raises(relevue.InputError, match=cause):
        relevue.evaluate({"q": {"a": 1}}, run)


def test_a_split_and_lists_score_as_in_pytrec_eval():
    (gallery, classes), (queries, query_classes) = clusters(), clusters(30, seed=1)
    run = by_cosine(queries, gallery, range(30), range(120))
    assert relevue.evaluate_vectors(
        pd.DataFrame(gallery), pl.Series(classes), NAMES, queries=queries, query_labels=query_classes * 1.0
    ) == trec_means(by_class(run, query_classes, classes), run)

    run = by_cosine(gallery, gallery, range(40), [row for row in range(20, 120) if row != 50], own=True)
    qrels, ids = by_class(run, classes, classes), [f"{row}.jpg" for row in range(120)]
    lists = {"query_list": np.arange(120) < 40, "gallery_list": range(20, 120), "ignore": [50]}
    assert relevue.evaluate_vectors(gallery, classes, NAMES, **lists) == trec_means(qrels, run)
    own = {query: {**labels, query: 1} for query, labels in qrels.items()}
    assert relevue.evaluate_vectors(gallery, None, NAMES, qrels=own, ids=ids, **lists) == trec_means(
        qrels, run
    )


PEER = """
import json, sys, torch
from pytorch_metric_learning.utils.accuracy_calculator import AccuracyCalculator
names, *arrays = json.load(sys.stdin)
print(json.dumps(AccuracyCalculator(names, k="max_bin_count").get_accuracy(*map(torch.tensor, arrays))))
"""


def test_tensors_score_as_in_pytorch_metric_learning():
    if not find_spec("pytorch_metric_learning"):
        missing("pytorch-metric-learning", "pip install pytorch-metric-learning")
    import torch

    vectors, classes = map(torch.tensor, clusters())
    vectors, classes[0] = vectors.bfloat16().requires_grad_(), 40
    names = "mean_average_precision_at_r", "r_precision", "precision_at_1"
    units = torch.nn.functional.normalize(vectors.detach().float())
    # In a process of its own, because importing it patches FAISS.
    given = json.dumps([names, units.tolist(), classes.tolist()])
    expected = json.loads(subprocess.check_output([sys.executable, "-c", PEER], input=given, text=True))
    with pytest.warns(relevue.Notice, match="1 query without a positive"):
        means = relevue.evaluate_vectors(vectors, classes)
    assert list(means.values()) == pytest.approx([expected[name] for name in names], abs=1e-6)


def test_the_revisited_set_ups_of_vectors():
    """The ranking is junk, easy, other, hard."""
    gallery, query = [[1, row] for row in range(4)], [[1, 0]]
    gnd = [{"bbx": [1.5, 2, 3, 4], "easy": np.array([1]), "hard": [3], "junk": [0]}]
    for setup, expected in {"easy": [1, 1], "medium": [0.791667, 0.666667], "hard": [0.25, 0.5]}.items():
        means = relevue.evaluate_vectors(gallery, queries=query, qrels=gnd, setup=setup)
        assert [means["AP_trapezoid"], means["mP@5"]] == pytest.approx(expected, abs=1e-6)
    published = {"gnd": gnd, "imlist": list("abcd"), "qimlist": ["q"]}
    for ids in {}, {"ids": published["imlist"], "query_ids": ["q"]}:
        assert relevue.evaluate_vectors(gallery, queries=query, qrels=published, setup="hard", **ids) == means
    with pytest.warns(relevue.Notice, match=r"Left out: 1 query not in qrels \(1\)"):
        relevue.evaluate_vectors(gallery, queries=query * 2, qrels=gnd, setup="hard")


def test_a_mask_of_0_and_1_and_classes_in_other_spellings_mean_the_same(tmp_path):
    (vectors, classes), mask = clusters(), np.arange(120) % 5 == 0
    np.savetxt(saved := tmp_path / "classes.txt", classes[~mask])
    expected = relevue.evaluate_vectors(vectors, classes, query_list=mask, gallery_list=~mask)
    assert relevue.evaluate_vectors(vectors, classes, query_list=1 * mask, gallery_list=1 - mask) == expected
    split = {"queries": vectors[mask], "query_labels": classes[mask].astype(bytes)}
    assert relevue.evaluate_vectors(vectors[~mask], saved, **split) == expected


def test_vectors_that_give_the_answer_away_do_not_pass_unnoticed():
    vectors, classes = clusters()
    with pytest.warns(relevue.Notice, match="of 10 queries, so each finds itself"):
        relevue.evaluate_vectors(vectors, classes, queries=vectors[:10], query_labels=classes[:10])
    with pytest.raises(relevue.InputError, match="The column “label” of the gallery"):
        relevue.evaluate_vectors(pd.DataFrame(vectors).assign(label=classes), classes)


def test_nobody_gets_the_other_recall_unawares():
    vectors, classes = clusters(noise=0.01)
    with pytest.warns(relevue.Notice) as said:
        means = relevue.evaluate_vectors(vectors, classes, ["Recall@1", "recall@1"])
    assert means == pytest.approx({"Recall@1": 1, "recall@1": 1 / 9})
    assert ["success, not its recall" in str(one.message) for one in said] == [True, False]
    with pytest.warns(relevue.Notice, match=r"call Recall@1 is success@1, which is 1\.0000 here"):
        assert relevue.evaluate({"q": ["a", "b"]}, {"q": ["a"]}, "Recall@1") == {"Recall@1": 0.5}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"labels": [1, 1]}, "labels has 2 entries, but the gallery has 3 rows"),
        ({"labels": ["a", None, "a"]}, r"labels\[1\]: the class is missing"),
        ({"labels": [1, 2, 3]}, "No query has a positive"),
        ({"labels": np.eye(3)}, "labels must be a list"),
        ({}, "Give either labels for the gallery, or qrels"),
        ({"labels": [1, 1, 1], "queries": [[1, 1, 1]]}, "Give either query labels"),
        ({"labels": [1, 1, 1], "query_list": [3]}, "“3” is not in the gallery"),
        ({"labels": [1, 1, 1], "setup": "hard"}, "needs qrels"),
        ({"qrels": {0: ["x"]}}, "entry 1: “x” is not in the gallery"),
        ({"qrels": {"q": [1]}}, "has none of the queries"),
        ({"qrels": {0: [1]}, "ids": [0, 1, 1]}, "a second time"),
        ({"qrels": [{"easy": [1]}], "setup": "easy"}, "Give their vectors as queries"),
        ({"qrels": [{"easy": [1]}], "queries": [[1, 1, 1]], "ids": [2, 1, 0]}, "Give it without ids"),
    ],
)
def test_a_bad_protocol_is_named(given, cause):
    with pytest.raises(relevue.InputError, match=cause):
        relevue.evaluate_vectors(np.eye(3), **given)


def test_the_command_reads_files_and_no_pickle(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    vectors, classes = clusters()
    np.save("gallery.npy", vectors)
    (tmp_path / "labels").write_text("\ufeff" + "".join(f"class {one}\r\n" for one in classes) + "\n")
    main(["gallery.npy", "labels", "-m", "MAP@R", "--json"])
    expected = {"queries": 120, "mean": relevue.evaluate_vectors(vectors, classes, ["MAP@R"])}
    assert json.loads(capsys.readouterr().out) == expected
    np.save("objects.npy", vectors.astype(object))
    (tmp_path / "damaged.npy").write_bytes(b"\x93NUMPY\x01\x00\x02\x00{\n")
    for name in "objects.npy", "labels", "damaged.npy":
        with pytest.raises(relevue.InputError, match=f"{name} is not a whole .npy file"):
            main([name, "labels"])


def test_runs_are_compared_as_they_are_scored():
    qrels = {query: ["a"] for query in range(8)}
    runs = {"first": dict.fromkeys(qrels, ("a", "b")), "second": dict.fromkeys(qrels, ("b", "a"))}
    table = relevue.compare(qrels, runs, ["map"])
    assert table.means == {"first": {"map": 1}, "second": {"map": 0.5}}
    assert table.p["second"]["map"] == 2 / 2**8
    with pytest.raises(relevue.InputError, match="There are setup, level, depth, order"):
        relevue.compare(qrels, runs, ids=[1])


def test_data_frames_beside_classes_are_vectors():
    vectors, classes = clusters()
    table = relevue.compare(
        classes, {"columns": pl.DataFrame(vectors), "one column": pd.Series(list(vectors))}
    )
    assert list(table.means.values()) == [relevue.evaluate_vectors(vectors, classes)] * 2


def test_the_guide_goes_from_embeddings_to_latex_without_django(tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/notebook.md").read_text(), re.DOTALL)[1]
    assert len(example.splitlines()) <= 10
    (poor, classes), (good, _) = clusters(noise=2), clusters(noise=0.01)
    for name, array in {"resnet": poor, "ours": good, "classes": classes}.items():
        np.save(tmp_path / name, array)
    before = "import sys, relevue; assert 'numpy' not in sys.modules\n"
    after = "assert not {'django', 'PIL', 'cv2', 'torch'} & sys.modules.keys()"
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run(
        [sys.executable, "-c", before + example + after], cwd=tmp_path, env=environment, check=True
    )
    table = (tmp_path / "table.tex").read_text()
    assert "Ours" + r" & \textbf{100.0}" * 3 in table
    assert table.count(r"\rlap{$^\dagger$}") == 3
    compile_latex(table, tmp_path)
