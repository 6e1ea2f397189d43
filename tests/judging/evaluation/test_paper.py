import numpy as np
import pytest

from cbir_common.errors import InputError
from judging.evaluation.measures import measure
from judging.evaluation.paper import PaperTable, Style
from tests.tex import compile_latex

MAP, ANMRR, COUNT = map(measure, ["map", "ANMRR", "num_q"])
STEPS = np.arange(8) / 100


def table(names=("low", "near", "top"), classes=None, **style):
    """`top` beats `low` on all eight queries, and `near` on half of them."""
    values = 0.2 + STEPS, 0.49 + STEPS + np.resize([0.1, -0.1], 8), 0.5 + STEPS
    scores = {
        name: {MAP: one, ANMRR: 1 - one, COUNT: np.ones(8)} for name, one in zip(names, values, strict=True)
    }
    return PaperTable.of_scores(scores, Style(**style), classes)


def test_the_best_is_bold_and_what_is_significantly_behind_is_marked():
    assert table().markdown().splitlines()[2:] == [
        "| Method | map | ANMRR ↓ | num\\_q |",
        "| --- | ---: | ---: | ---: |",
        "| low | 0.2350† | 0.7650† | 8 |",
        "| near | 0.5250 | 0.4750 | 8 |",
        "| top | **0.5350** | **0.4650** | 8 |",
    ]
    assert table().p["low"]["map"] == 2 * 2 / 2**8


def test_a_baseline_gets_stars_for_what_beats_it():
    text = table(baseline="low", percent=True).latex()
    assert r"top & \textbf{53.5}\rlap{$^*$} & \textbf{46.5}\rlap{$^*$} & 8 \\" in text
    assert r"low & 23.5 & 76.5 & 8 \\" in text
    with pytest.raises(InputError, match="“lo” is none of “low”"):
        table(baseline="lo")


def test_the_queries_of_a_class_are_one_unit():
    few = table(classes=np.arange(8) % 4)
    assert few.p["low"]["map"] == 2 * 2 / 2**4
    assert not few.table.marks
    assert "takes at least 7 classes" in few.table.caption


@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_it_compiles_whatever_the_names(tmp_path, preamble):
    names = r"[1] 5% a_b & {x} #2 \end{table} ~^$", "* αQE, λ=0.5 “é” <b> ℓ2 ±", "Δ → ∞ | ß – ×"
    made = table(names, baseline=names[0], percent=True)
    compile_latex(made.latex() + table(names).latex(), tmp_path, preamble)
    assert "&lt;b&gt;" in made._repr_html_()
    assert "<b>53.5</b>" in made._repr_html_()
