import json
import subprocess
import sys

import pytest

from benchmarks.harness import ROOT
from cbir_common.errors import InputError
from judging.commands.evaluate import main
from judging.evaluation.measures import measure, measures, reference_table

QRELS = "q 0 a 1\nq 0 b 1\nq 0 m 0\n"
RUN = "q Q0 u 1 4 t\nq Q0 a 2 3 t\nq Q0 m 3 2 t\nq Q0 b 4 1 t\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"qrels": QRELS, "one/run": RUN, "two/run": "q Q0 a 1 1 t\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)


def test_json_keys_are_spelled_as_they_were_asked_for(evaluate):
    names = ["P_2", "P.2", "P@2", "p@2", "P(rel=1)@2"]
    assert evaluate(QRELS, RUN, *names)["mean"] == dict.fromkeys(names, 0.5)


def test_lines_use_trec_evals_spelling_and_order(files, capsys):
    main(["-m", "P.2,4", "-m", "recall.2", "qrels", "-m", "map", "one/run"])
    assert capsys.readouterr().out.split()[::3] == ["map", "P_2", "P_4", "recall_2"]


def test_runs_with_the_same_file_name_stay_apart(files, capsys):
    main(["qrels", "one/run", "two/run", "-m", "num_ret", "--json"])
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert {name: run["mean"]["num_ret"] for name, run in runs.items()} == {"one/run": 4, "two/run": 1}


def test_runs_can_be_printed_as_a_table(files, capsys):
    main(["qrels", "one/run", "two/run", "-m", "P_1", "--format", "latex"])
    assert "one/run & 0.0000 \\\\\ntwo/run & \\textbf{1.0000}" in capsys.readouterr().out


def test_results_can_be_cut_and_unjudged_ones_removed(evaluate):
    assert evaluate(QRELS, RUN, "map", flags=["-M", "2"])["mean"]["map"] == 0.25
    assert evaluate(QRELS, RUN, "map", flags=["-J"])["mean"]["map"] == pytest.approx((1 + 2 / 3) / 2)


def test_a_missing_file_is_named(files):
    with pytest.raises(InputError, match="absent cannot be read: No such file"):
        main(["qrels", "absent"])


def test_an_unknown_measure_is_an_error_that_lists_the_known_ones():
    with pytest.raises(InputError, match=r"no measure “mep”.* map, .* ANMRR"):
        measure("mep")


@pytest.mark.parametrize("name", ["P@0", "P@x", "P.2.5", "map.10", "AP@", "IPrec@2", "P_5@10", "AP(x=1)"])
def test_a_wrong_parameter_is_refused(name):
    with pytest.raises(InputError, match="measure “"):
        measures([name])


def test_the_reference_page_lists_the_registry():
    assert reference_table() in (ROOT / "docs" / "measures.md").read_text()


def test_the_command_loads_neither_django_nor_scipy():
    code = "import sys, judging.commands.evaluate; print({'django', 'scipy', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"
