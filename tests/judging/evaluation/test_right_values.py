"""Worked examples, and the corner cases of trec_eval 10.0."""

import numpy as np
import pytest

from cbir_common.errors import InputError
from judging.evaluation.measures import measure
from judging.evaluation.rankings import NOTHING, UNJUDGED, UNPOOLED, Rankings


def qrels(query="q", **labels):
    return "".join(f"{query} 0 {name} {label}\n" for name, label in labels.items())


def run(names, query="q"):
    return "".join(f"{query} Q0 {name} {rank} {-rank} tag\n" for rank, name in enumerate(names.split(), 1))


def found_at(*topics, length=20):
    """Qrels and a run with each topic's relevant images at the given ranks; None is not retrieved."""
    labels = "".join(qrels(i, **{f"d{rank}": 1 for rank in ranks}) for i, ranks in enumerate(topics))
    ranking = " ".join(f"d{rank}" for rank in range(1, length + 1))
    return labels, "".join(run(ranking, i) for i in range(len(topics)))


MPEG7 = found_at([1, 7], [2, 3, 9, None], [3])
CASES = {
    "AP of ranks 2, 5 and 10": (*found_at([2, 5, 10]), "map", 0.4),
    "MAP is the mean of AP": (*found_at([2, 5, 10], [2], [1, 10]), "map", 0.5),
    "AP over min(relevant, depth)": (*found_at([1, 2, 5, 6, 7]), "AP_min@2", 1),
    "AP at a depth divides by all relevant": (*found_at([1, 2, 5, 6, 7]), "AP@2", 0.4),
    "ties go by id, descending": (qrels(a=1), "q Q0 a 1 1 t\nq Q0 b 2 1 t\n", "map", 0.5),
    "ties are bytewise": (qrels(a=1), "q Q0 B 1 1 t\nq Q0 a 2 1 t\nq Q0 é 2 1 t\n", "map", 0.5),
    "the rank column is ignored": (qrels(a=1), "q Q0 a 1 1 t\nq Q0 b 2 2 t\n", "map", 0.5),
    "scores are doubles": (qrels(a=1), "q Q0 a 1 1.00000002 t\nq Q0 b 2 1.00000001 t\n", "map", 1),
    "a judged topic is missing": (qrels(a=1) + qrels("r", a=1), run("a"), "map", 0.5),
    "a topic has no relevant item": (qrels(a=1) + qrels("r", a=0), run("a") + run("a", "r"), "map", 0.5),
    "a negative label is unjudged": (qrels(a=-1, b=1, c=0), run("a b"), "bpref", 1),
    "interpolation rounds half up": (qrels(a=1, b=1, c=1), run("a x b y z c"), "11pt_avg", 0.787879),
    "bpref": (qrels(a=1, b=1, c=1, m=0, n=0), run("a m u b n c"), "bpref", 0.5),
    "infAP": (qrels(a=1, b=1, m=0, p=-1), run("a p m u b"), "infAP", 0.75),
    "gm_map floors AP": (*found_at([1], [None]), "gm_map", 0.00316228),
    "nDCG's gain is the label": (qrels(a=1, b=2, c=3), run("a b"), "ndcg", 0.474995),
    "nDCG at 2": (qrels(a=1, b=2, c=3), run("a b"), "nDCG@2", 0.530721),
    "P@k divides by k": (qrels(a=1), run("a"), "P@10", 0.1),
    "F at k": (*found_at([1, 2, 9]), "F@5", 2 * (2 / 5) * (2 / 3) / (2 / 5 + 2 / 3)),
    "judged@k": (qrels(a=1, b=0, p=-1), run("a p u b x"), "judged@4", 0.5),
    "a level of its own": (qrels(a=1, b=2), run("a b"), "AP(rel=2)", 0.5),
    "ANMRR": (*MPEG7, "ANMRR", 22 / 51),
    "ANMRR with factor 2": (*MPEG7, "ANMRR(factor=2)", 9 / 14),
    "ARR": (*MPEG7, "ARR", 1 / 3),
    "ARR with alpha 3": (*MPEG7, "ARR(alpha=3)", (1 / 2 + 3 / 4 + 1) / 3),
    "average rank": (*MPEG7, "AVR", (4 + 25 / 4 + 3) / 3),
    "modified retrieval rank": (*MPEG7, "modified_retrieval_rank", (2.5 + 3.75 + 2) / 3),
    "N-S": (*found_at([1, 2, 4, 5], [1, 2, 3, 4]), "N-S", 3.5),
}


@pytest.mark.parametrize(("labels", "results", "name", "expected"), CASES.values(), ids=CASES)
def test_the_right_value(evaluate, labels, results, name, expected):
    assert evaluate(labels, results, name)["mean"] == {name: pytest.approx(expected, rel=1e-6)}


@pytest.mark.parametrize(
    ("labels", "results", "message"),
    [
        (qrels(a=1), run("a b a"), "run, line 3: “a” is listed a second time"),
        (qrels(a=1) + qrels(a=0), run("a"), "qrels, line 2: “a” is listed a second time"),
        (qrels(a=1), "q Q0 a 1 NaN t\n", "run, line 1: the score “NaN”"),
        (qrels(a=1), run("a", "other"), "no topic in common: the run has “other”"),
    ],
)
def test_an_unusable_run_is_an_error_that_names_the_cause(evaluate, labels, results, message):
    with pytest.raises(InputError, match=message):
        evaluate(labels, results)


def test_a_topic_missing_from_the_run_gets_a_notice(evaluate):
    assert "missing from the run" in evaluate(qrels(a=1) + qrels("r", a=1), run("a"))["notices"]


def test_anmrr_leaves_out_a_topic_without_relevant_items_and_says_so(evaluate):
    result = evaluate(qrels(a=1) + qrels("r", a=0), run("a") + run("a", "r"), "ANMRR")
    assert (result["mean"], result["topics"]["r"]) == ({"ANMRR": 0}, {"ANMRR": None})
    assert "left out of ANMRR: 1 (r)" in result["notices"]


def test_anmrr_says_when_a_run_is_shorter_than_k(evaluate):
    assert "stop before rank K" in evaluate(qrels(a=1, b=1), run("a"), "ANMRR")["notices"]


def test_a_topic_scored_alone_takes_gtm_from_the_whole_set(evaluate):
    alone = Rankings.of([[0, 0, 1]], relevant=1, most_relevant=4)
    assert measure("NMRR").per_query(alone)[0] == evaluate(*MPEG7, "NMRR")["topics"]["2"]["NMRR"]


def test_ns_counts_an_own_image_that_was_left_out_as_the_first_result():
    rankings = Rankings.of([[1, 1, 0, 1]] * 2, relevant=3, own_left_out=[True, False])
    assert measure("NS").per_query(rankings).tolist() == [3, 3]
    assert measure("NS").per_query(Rankings.of([[1, 1, 1, 1]], 9, own_left_out=True)).tolist() == [4]


def test_a_matrix_of_labels_scores_like_the_files(evaluate):
    files = evaluate(qrels(a=1, b=1, m=0, p=-1), run("a p m u b"), "all_trec")["topics"]["q"]
    matrix = Rankings.of([[1, UNJUDGED, 0, UNPOOLED, 1, NOTHING]], relevant=2, not_relevant=1)
    assert {name: measure(name).per_query(matrix)[0] for name in files} == files
    assert np.isnan(measure("ANMRR").summarise(np.array([np.nan])))
