import numpy as np
import pytest

from retrieval.engine import neighbours
from retrieval.engine.descriptors.projection import unit
from retrieval.engine.search import Corpus, Search
from retrieval.engine.spaces import space_of


def search_of(size):
    matrices = {"a": np.random.default_rng(0).normal(size=(size, 16))}
    matrices["b"] = np.random.default_rng(1).normal(size=(size, 8))
    spaces = {key: space_of(unit(matrix)) for key, matrix in matrices.items()}
    return Search(Corpus(np.arange(size), spaces), {"a": 0.7, "b": 0.3})


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK", 250)
    monkeypatch.setattr(neighbours, "_SCORES_AT_ONCE", 10_000)


@pytest.mark.parametrize("size", [1, 2, 6, 251, 700])
def test_neighbours_are_those_of_one_search_for_each_image(size):
    search, some = search_of(size), range(size // 3, size)
    found, (rows, scores) = neighbours.find(search, 5, some), search.neighbours(5, some)
    assert np.array_equal(found.rows, rows)
    assert found.scores == pytest.approx(scores, abs=1e-6)


@pytest.mark.parametrize("added", [1, 400])
def test_added_images_enter_the_lists_of_earlier_ones(added):
    earlier, search = neighbours.find(search_of(300), 5, range(300)), search_of(300 + added)
    extended = neighbours.extend(search, earlier, range(20, 300))
    assert extended.rows.max() >= 300
    assert np.array_equal(extended.rows, search.neighbours(5, range(20, 300))[0])


def test_lists_that_were_short_for_want_of_images_are_not_extended():
    assert not neighbours.can_extend(search_of(9), 5, neighbours.find(search_of(4), 5, range(4)))


def test_among_many_copies_an_image_names_others_and_never_itself():
    search = Search(Corpus(np.arange(600), {"a": space_of(np.full((600, 4), 0.5))}), {"a": 1})
    for row, named in enumerate(neighbours.find(search, 5, range(600)).rows.tolist()):
        assert len(set(named) - {row}) == 5
