import numpy as np
import pytest
import pytrec_eval

from cbir_common.errors import InputError
from judging.evaluation.measures import measure, measures
from judging.evaluation.vectors import nearest
from judging.evaluation.vectors.scoring import per_query, ranked, scored, unit_rows
from judging.evaluation.vectors.truth import IGNORED, Classes, Listed

SHALLOW = ["MAP@R", "Rprec", "P_1", "success_5", "ndcg_cut_10", "mP@5", "N-S"]


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(nearest, "TILE", 48)


def clusters(count, seed=0):
    generator = np.random.default_rng(seed)
    classes = generator.integers(40, size=count)
    return unit_rows(
        generator.normal(size=(40, 12))[classes] + generator.normal(size=(count, 12)), ""
    ), classes


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([IGNORED, 1, 0, 1], [0.833333, 0.791667, 0.5, 0.666667]),
        ([0, 1], [0.5, 0.25, 0, 0.5]),
        ([1, 1, 0], [1, 1, 1, 1]),
    ],
)
def test_the_papers_measures_of_small_rankings(labels, expected):
    rows = np.arange(len(labels))
    truth = Listed(np.zeros_like(rows), rows, np.array(labels), 1, len(rows))
    rankings = ranked(rows[None], np.array([0]), truth, len(rows))
    values = scored(rankings, measures(["AP", "AP_trapezoid", "MAP@R", "mP@5"]))
    assert values.ravel() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("names", [["map", "ndcg", "recip_rank"], ["ndcg_cut_10", "P_5", "Rprec"]])
def test_graded_qrels_with_ignored_rows_score_as_in_pytrec_eval(names):
    (gallery, _), (queries, _) = clusters(200), clusters(60, seed=1)
    table = np.random.default_rng(2).choice([0, 1, 2, IGNORED], (60, 200), p=[0.95, 0.02, 0.02, 0.01])
    table[:, 0] = 1
    truth = Listed(*np.nonzero(table), table[table != 0], 60, 200)

    def nested(values, kind):
        return {
            str(query): {str(row): kind(values[query, row]) for row in np.flatnonzero(table[query] >= 0)}
            for query in range(60)
        }

    expected = pytrec_eval.RelevanceEvaluator(nested(table, int), names).evaluate(
        nested(queries @ gallery.T, float)
    )
    for name, values in zip(names, per_query(queries, gallery, truth, measures(names)), strict=True):
        assert values == pytest.approx([expected[str(query)][name] for query in range(60)], abs=1e-9)


@pytest.mark.parametrize("names", [SHALLOW, [*SHALLOW, "AP_trapezoid", "ANMRR"]])
def test_equal_scores_keep_the_gallerys_order(names):
    """Sixteen signs have exact cosines, and most of them are tied."""
    codes = unit_rows(np.random.default_rng(0).choice([-1, 1], (250, 16)), "codes")
    classes, rows = np.arange(250) % 30, np.arange(250)
    truth = Classes(classes, classes, rows)
    plain = ranked(np.argsort(-(codes @ codes.T), axis=1, kind="stable"), rows, truth, 250)
    assert per_query(codes, codes, truth, measures(names)) == pytest.approx(scored(plain, measures(names)))


def test_what_cannot_be_scored_is_named():
    vectors, classes = clusters(20)
    with pytest.raises(InputError, match="bpref is for partly judged pools"):
        per_query(vectors, vectors, Classes(classes, classes), [measure("bpref")])
    for row, cause in (([0, 0], "Row 1 of mine .* all zeros"), ([1, np.nan], "Row 1 of mine .* NaN")):
        with pytest.raises(InputError, match=cause):
            unit_rows([[1, 2], row], "mine")
