"""What the manual names exists, and its examples run. Those that need a site run beside their feature."""

import pkgutil
import re

import numpy as np
import pytest

from benchmarks.harness import ROOT
from judging.evaluation import measures
from judging.evaluation.measures import base
from judging.evaluation.rankings import Rankings
from retrieval.engine.feedback import relevance, strategies
from retrieval.engine.feedback.marks import Marks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PACKAGES = "relevue|cbir_common|cbir_site|judging|retrieval"
RELEASED = """
judging.evaluation.measures.measure judging.evaluation.measures.reference_table
judging.evaluation.rankings.Rankings retrieval.engine.descriptors.pixels.count_bytes
retrieval.engine.descriptors.pixels.extractor retrieval.engine.descriptors.pixels.grey
retrieval.engine.descriptors.pixels.roots retrieval.engine.descriptors.projection.projected
retrieval.engine.feedback retrieval.engine.metric.distances.Distance retrieval.engine.metric.index.MetricIndex
retrieval.engine.metric.table.PivotTable retrieval.engine.picture.decode retrieval.engine.search.Corpus
retrieval.engine.search.Search retrieval.engine.spaces.space_of
"""


def example(page, holding):
    [path] = [path for path in PAGES if path.stem == page]
    [code] = [
        code for code in re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL) if holding in code
    ]
    return code


def run(page, holding, **given):
    exec(example(page, holding), given)
    return given


@pytest.mark.parametrize("name", RELEASED.split())
def test_an_import_path_of_a_released_manual_works(name):
    assert pkgutil.resolve_name(name)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_the_modules_files_and_pages_that_a_page_names_exist(page):
    text = page.read_text()
    for name in re.findall(rf"`((?:{PACKAGES})(?:\.\w+)+)[`(]", text):
        assert name == "relevue.sqlite3" or pkgutil.resolve_name(name)
    paths = [ROOT / path for path in re.findall(rf"`((?:{PACKAGES}|tests|benchmarks)/[\w/.]*)`", text)]
    paths += [page.parent / link for link in re.findall(r"\]\((?!https?:)([^)#]+)", text)]
    assert [path for path in paths if not path.exists()] == []


def test_the_examples_of_searching_and_feedback():
    vectors = np.random.default_rng(0).normal(size=(60, 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    found = run("search", "Corpus(", ids=np.arange(100, 160), color_vectors=vectors, my_vectors=vectors)
    corpus, ranking = found["corpus"], found["ranking"]
    assert ranking.rows.tolist() == np.argsort(-vectors @ vectors[0])[:10].tolist()

    rows, relevant, query = np.arange(1, 9), np.arange(8) < 4, corpus.query([0])
    given = {
        "search": found["Search"](corpus, {"color": 0.5, "mine": 0.5}),
        "query": query,
        "queries": [query],
    }
    given |= {"rows": rows, "relevant": relevant, "marks": Marks(rows, relevant), "Marks": Marks}
    refined = run("feedback", ".refine(", strategies=strategies, relevance=relevance, **given)["refined"]
    assert len(refined.ranking.rows) == 34


def test_the_example_of_a_metric_index():
    histograms = np.random.default_rng(0).dirichlet([0.5] * 8, 300).astype(np.float32)
    index = run("distances", "PivotTable", histograms=histograms, query=histograms[7])["index"]
    assert index.nearest(histograms[7], 10).positions[0] == 7


def test_the_examples_of_measures():
    rankings = run("measures", "Rankings.of")["rankings"]
    assert measures.measure("AP").per_query(rankings) == pytest.approx([0.4])
    first_hit = run("measures", "first_hit", family=base.family, Rankings=Rankings, np=np)["first_hit"]
    assert first_hit.names[0] == "first_hit"
