"""A name that ir_measures knows has the value that it has there."""

import random

import ir_measures
import pytest

from cbir_common.errors import InputError
from judging.evaluation.measures import measures

ALONE = "AP MAP AP@5 P@5 Precision@40 RR MRR Rprec RPrec SetAP SetF SetP SetRelP Success@2"
PLAIN = (
    "R@5 Recall@20 RR@3 nDCG NDCG@5 Bpref BPref infAP SetR NumQ NumRel NumRet NumRelRet Judged Judged@5 "
    "Judged@40 IPrec@0.0 IPrec@0.2 IPrec@0.5 IPrec@0.7 IPrec@1.0 ERR@3 ERR@20"
)
WITH_OPTIONS = [
    *(
        f"{name}({options}){at}{cutoff}"
        for name, at, cutoff in (one.partition("@") for one in ALONE.split())
        for options in ("rel=2", "judged_only=True", "rel=3, judged_only=True", "judged_only=False")
    ),
    *("NumRet(rel=1)", "NumRet(rel=2)", "NumRelRet(rel=3)", "Bpref(rel=2)", "infAP(rel=2)", "SetR(rel=2)"),
    *("RBP(rel=1)", "RBP(rel=2)", "RBP(p=0.5,rel=1)", "RR(rel=2)@3", "P(cutoff=3)", "AP(cutoff=7)"),
    *("SetP(relative=True)", "SetF(beta=0.5)", "IPrec(recall=0.3)", "IPrec(judged_only=True)@0.4"),
    *("R(judged_only=True)@5", "nDCG(judged_only=True)", "nDCG(judged_only=True)@5", "nDCG(dcg='log2')@5"),
    *("nDCG(dcg='exp-log2')@5", 'nDCG(dcg="exp-log2")@40', "nDCG(gains={0:0,1:1,2:3,4:15})"),
    *("nDCG(gains={0: 1, 1: 9, 2: 0})@5", "nDCG(gains={1:4},judged_only=True)@5"),
]
NAMES = [*ALONE.split(), *PLAIN.split(), *WITH_OPTIONS]


@pytest.mark.parametrize("seed", range(2))
def test_every_shared_spelling_equals_ir_measures(evaluate, seed):
    chance, names = random.Random(seed), [f"d{number}" for number in range(30)]

    def some():
        return chance.sample(names, chance.randint(1, 30))

    grades = [-1, 0, 0, 0, 1, 1, 2, 4]
    qrels = {str(q): {name: chance.choice(grades) for name in some()} | {"z": 0} for q in range(1, 31)}
    # No ties, which ir_measures' providers each break in their own way. One query has no results.
    run = {query: {name: chance.random() for name in [*some(), "z"]} for query in list(qrels)[1:]}
    labels = "".join(f"{query} 0 {name} {x}\n" for query in qrels for name, x in qrels[query].items())
    lines = "".join(f"{query} Q0 {name} 0 {x} t\n" for query in run for name, x in run[query].items())
    ours = evaluate(labels, lines, *NAMES)
    for name in NAMES:
        # One at a time, since its options leak between measures that are computed together.
        theirs = ir_measures.calc([one := ir_measures.parse_measure(name)], qrels, run)
        expected = {metric.query_id: metric.value for metric in theirs.per_query}
        found = {query: values[name] for query, values in ours["topics"].items()}
        assert found == pytest.approx(expected, abs=1e-5), name
        assert ours["mean"][name] == pytest.approx(theirs.aggregated[one], abs=1e-5), name


def test_the_capitals_of_rbp_and_judged_say_whose_measure_is_meant(evaluate):
    found = evaluate(
        "q 0 a 2\nq 0 b -1\n", "q Q0 a 1 2 t\nq Q0 b 2 1 t\n", "rbp", "RBP", "judged@2", "Judged@2"
    )
    assert found["mean"] == pytest.approx({"rbp": 0.1, "RBP": 0.4, "judged@2": 0.5, "Judged@2": 1})


def test_each_of_several_cut_offs_keeps_the_options():
    found = measures(["P.1,2(judged_only=True)"])
    assert found == measures(["P_1(judged_only=True)", "P_2(judged_only=True)"])


@pytest.mark.parametrize(
    "name", ["nDCG(rel=2)", "AP(dcg='exp-log2')", "nDCG(dcg='ln')", "P(judged_only=2)@5", "AP(cutoff=3)@4"]
)
def test_an_option_that_would_do_nothing_is_refused(name):
    with pytest.raises(InputError, match="does not take"):
        measures([name])


def test_err_refuses_labels_above_its_scale(evaluate):
    with pytest.raises(InputError, match="ERR takes labels up to 4"):
        evaluate("q 0 a 5\n", "q Q0 a 1 1 t\n", "ERR@5")
