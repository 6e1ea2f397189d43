import html

import pytest

from judging.evaluation.measures import measure
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import study_state_of
from tests import builders
from tests.judging.pooling.sampled import add_guesses, unjudged_study
from tests.judging.results.made_up import add_run, fetch, judged_study, page, rows
from tests.tex import compile_latex


def test_the_table_has_the_scorecards_figures_and_compiles(collection, owner, owner_client, tmp_path):
    study = judged_study(collection, owner, [("good & <b>", 0), ("poor_1", 2)])
    asked = {"others": "P.2,5, ANMRR(factor=2) map"}
    table = rows(fetch(owner_client, "results-paper", study, download="paper.csv", **asked))
    for name in "MAP", "P_2", "P_5", "ANMRR(factor=2)":
        values = Scorecard.of(study_state_of(study), measure(name)).values
        assert [float(row[name]) for row in table] == pytest.approx(values)
    asked["figures"] = "72.4%"
    latex = page(owner_client, "results-paper", study, download="paper.tex", **asked)
    assert r"\textbf{100.0} & \textbf{100.0} & \textbf{100.0}" in latex
    assert latex in html.unescape(shown := page(owner_client, "results-paper", study, **asked))
    assert "good & <b>" not in shown
    compile_latex(latex, tmp_path)
    refused = page(owner_client, "results-paper", study, others="P@5 mop")
    assert "There is no measure “mop”" in refused
    assert 'value="P@5 mop"' in refused


def test_significance_is_marked_over_enough_topics(owner, owner_client, tmp_path):
    folder = tmp_path / "pictures"
    for number in range(3):
        builders.picture_folder(tmp_path / "made", each=3, first=10 * number)
        folder.mkdir(exist_ok=True)
        for made in (tmp_path / "made").iterdir():
            made.rename(folder / f"{made.name}{number}")
    study = builders.bare_study(builders.make_collection(folder, owner), owner, queries=1, depth=5)
    add_run(study, "good")
    poor = add_run(study, "poor", 1)
    builders.label_by_folder(study)
    asked = {"download": "paper.md", "measure": "MRR", "others": ""}
    assert "| good | **1.0000** |\n| poor | 0.5000† |" in page(owner_client, "results-paper", study, **asked)
    against = page(owner_client, "results-paper", study, first=poor.pk, **asked)
    assert "| good | **1.0000**\\* |\n| poor | 0.5000 |" in against


def test_a_models_word_alone_is_neither_bold_nor_significant(owner, owner_client):
    study, full = unjudged_study(owner, 12)
    add_guesses(study, full)
    builders.run_jobs()
    latex = page(owner_client, "results-paper", study, download="paper.tex")
    assert "Unchecked nDCG@10" in latex and "model-labelled" in latex
    assert r"\textbf" not in latex and "significant" not in latex
