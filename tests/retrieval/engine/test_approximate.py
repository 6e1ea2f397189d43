from dataclasses import replace

import numpy as np
import pytest

from benchmarks import synthetic
from retrieval.engine import approximate
from retrieval.engine.search import Corpus, Query, Search
from retrieval.engine.spaces import space_of

COUNT, QUERIES, CLUSTERS, TOP = 6000, 50, 40, 34


@pytest.fixture(scope="module")
def matrices():
    members = synthetic.clusters(COUNT + QUERIES, CLUSTERS)
    return {key: next(synthetic.clustered(members, CLUSTERS, size)) for key, size in (("a", 32), ("b", 16))}


@pytest.fixture(scope="module")
def exact(matrices):
    spaces = {key: space_of(matrix[:COUNT]) for key, matrix in matrices.items()}
    return Search(Corpus(np.arange(COUNT), spaces), {"a": 0.7, "b": 0.3})


@pytest.fixture(scope="module")
def fast(exact, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faiss") / "index"
    approximate.build(exact).save(folder)
    return replace(exact, shortlist=approximate.load(folder))


@pytest.fixture(scope="module")
def queries(matrices):
    return [Query({key: matrix[[COUNT + at]] for key, matrix in matrices.items()}) for at in range(QUERIES)]


def test_a_fused_method_keeps_its_recall_on_new_queries_from_a_part_of_the_lists(exact, fast, queries):
    assert fast.shortlist.setting(fast, TOP).probes < fast.shortlist.index.nlist / 4
    assert approximate.recall(fast.rank(queries, TOP), exact.rank(queries, TOP)) >= 0.99


def test_what_is_found_has_its_exact_score(exact, fast, queries):
    [ranking] = fast.rank(queries[:1], TOP)
    assert ranking.scores == pytest.approx(exact.scores(queries[0], ranking.rows), abs=1e-9)


def test_an_image_that_is_left_out_is_never_shortlisted(exact, fast, queries):
    best = exact.rank(queries[:1], 5)[0].rows
    search = replace(fast, allowed=~exact.corpus.mask(best))
    [shortlist] = fast.shortlist(search, queries[:1], TOP)
    assert len(shortlist) >= TOP
    assert not set(shortlist) & set(best)


@pytest.mark.parametrize(
    "change", [{"weights": {"a": 0.1, "b": 0.9}}, {"allowed": np.arange(COUNT) % 2 == 0}]
)
def test_a_search_whose_recall_was_not_measured_is_left_to_the_scan(fast, queries, change):
    assert fast.shortlist(replace(fast, **change), queries, TOP) is None


@pytest.mark.parametrize(("first", "tuned_on"), [(COUNT - 10, COUNT - 10), (COUNT - 500, COUNT)])
def test_an_extended_index_is_tuned_again_only_once_it_has_grown(exact, tmp_path, first, tuned_on):
    spaces = {key: space.subset(slice(first)) for key, space in exact.corpus.spaces.items()}
    approximate.build(replace(exact, corpus=Corpus(np.arange(first), spaces))).save(tmp_path / "earlier")
    extended = approximate.build(exact, tmp_path / "earlier")
    assert extended.tuned_on == tuned_on
    assert COUNT - 1 in extended(exact, [exact.corpus.query([COUNT - 1])], TOP)[0]
