import json

import numpy as np
import pytest

from cbir_common.errors import InputError
from judging.commands.compare import main as compare
from judging.evaluation.measures import measure
from judging.evaluation.rankings import IGNORED, NOTHING, Rankings
from judging.evaluation.setups import SetupNeeded

RUN = "".join(f"q Q0 {name} {rank} {-rank} t\n" for rank, name in enumerate("jaxb", 1))
LISTS = {"easy": ["a"], "hard": ["b"], "junk": ["j"]}
FORMS = [
    "q 0 j junk\nq 0 a easy\nq 0 b hard\n",
    "q 0 x 0\nq 0 j Ignore\nq 0 a easy\nq 0 b HARD\n",
    "q\tj\tjunk\nq\ta\teasy\nq\tb\thard\n",
    "q,j,junk\nq,a,easy\nq,b,hard\n",
    "query;image;label\nq;j;ignored\nq;a;Easy\nq;b;hard\n",
    json.dumps({"q": {"j": "junk", "a": "easy", "b": "hard"}}),
    json.dumps({"q": LISTS}),
    json.dumps(
        {
            "imlist": ["a", "b", "j"],
            "qimlist": ["q"],
            "gnd": [{"bbx": [0, 0, 9.5, 9], "easy": [0], "hard": [1], "junk": [2]}],
        }
    ),
]


@pytest.mark.parametrize("qrels", FORMS)
def test_every_form_can_say_easy_hard_and_junk(evaluate, qrels):
    names = "map", "AP_trapezoid", "MAP@R", "mP@5", "num_ret"
    means = evaluate(qrels, RUN, *names, flags=["--setup", "medium"])["mean"]
    assert [means[name] for name in names] == pytest.approx([0.833333, 0.791667, 0.5, 0.666667, 3], abs=1e-6)


def test_a_set_up_ignores_the_other_positives_and_queries_without_any(evaluate):
    qrels, run = FORMS[0] + "p 0 a easy\n", RUN + "p Q0 a 1 1 t\n"
    assert evaluate(qrels, run, "map", flags=["--setup=easy"])["topics"] == {"p": {"map": 1}, "q": {"map": 1}}
    hard = evaluate(qrels, run, "map", flags=["--setup=hard"])
    assert hard["topics"] == {"q": {"map": 0.5}}
    assert "without a positive in this set-up, left out: 1 (p)" in hard["notices"]


def test_a_negative_label_is_unjudged_and_keeps_its_rank(evaluate):
    assert evaluate("q 0 j -1\nq 0 a 1\n", RUN, "map")["mean"] == {"map": 0.5}
    assert evaluate("q 0 j -4\nq 0 a 1\n", RUN, "map")["mean"] == {"map": 0.5}
    assert evaluate("q 0 j junk\nq 0 a good\n", RUN, "map", flags=["-M1"])["mean"] == {"map": 1}


def test_a_set_up_is_never_guessed(evaluate):
    with pytest.raises(SetupNeeded, match="Choose a set-up"):
        evaluate(FORMS[0], RUN, "map")
    with pytest.raises(InputError, match="no hard set-up"):
        evaluate("q 0 a 1\n", RUN, "map", flags=["--setup=hard"])
    with pytest.raises(InputError, match=r"line 2: .*“junc”"):
        evaluate("q 0 j junk\nq 0 a junc\n", RUN, "map")
    with pytest.raises(InputError, match="a list “unclear”"):
        evaluate(json.dumps({"q": LISTS | {"unclear": ["x"]}}), RUN, "map")


def test_the_verdict_ignores_them_too(tmp_path, capsys):
    files = {"qrels": FORMS[0], "baseline": RUN, "candidate": "q Q0 j 1 2 t\nq Q0 b 2 1 t\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(SystemExit, match="0"):
        compare([*(str(tmp_path / name) for name in files), "--setup=hard", "--json"])
    outcome = json.loads(capsys.readouterr().out)
    assert (outcome["baseline"], outcome["candidate"], outcome["unjudged"]) == (0.5, 1, 0)


def test_a_matrix_of_labels_can_have_them():
    rankings = Rankings.of([[IGNORED, 1, 0, 1], [0, IGNORED, 1, NOTHING]], [2, 1])
    assert measure("AP").per_query(rankings) == pytest.approx([5 / 6, 0.5])
    assert np.array_equal(rankings.retrieved, [3, 2])
