from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.sparse import csr_array

from cbir_common.errors import InputError
from retrieval.engine import rerankers
from retrieval.engine.descriptors import sift
from retrieval.engine.descriptors.projection import unit
from retrieval.engine.matching import CHANCE, matches, unpacked
from retrieval.engine.rerankers import graph
from retrieval.engine.search import Corpus, Query, Search
from retrieval.engine.spaces import space_of

LAYOUTS = {"dense": unit, "sparse": lambda x: csr_array(unit(x)), "binary": lambda x: np.packbits(x > 0, 1)}


def search_of(vectors, keypoints=None):
    corpus = Corpus(
        np.arange(vectors.shape[0]), {"x": space_of(vectors)}, lambda _, ids: [keypoints[i] for i in ids]
    )
    return Search(corpus, {"x": 1})


def arc(angles, height):
    return unit(np.column_stack([np.cos(angles), np.sin(angles), np.full(len(angles), height)]))


def test_graph_follows_a_chain_from_an_outside_query_before_it_jumps_a_gap():
    angles = np.linspace(0, 1, 60)
    search = search_of(np.vstack([arc(angles, 0), arc(angles, 0.35)]))
    query = Query({"x": arc([-0.1], 0)})
    assert (search.rank([query], 50)[0].rows >= 60).sum() > 10
    assert (rerankers.rank(search, "graph", [query], 50)[0].rows < 60).all()


def test_diffusion_approaches_the_closed_form():
    prepared = graph.prepare(search_of(unit(np.random.default_rng(0).normal(size=(80, 8)))))
    edges = csr_array((prepared["data"], prepared["indices"], prepared["indptr"])).toarray()
    seeds = np.eye(80)[0]
    exact = np.linalg.solve(np.eye(80) - graph.CARRIED * edges, seeds)
    assert edges == pytest.approx(edges.T)
    assert graph.diffuse(prepared, np.arange(80), seeds) == pytest.approx(exact, abs=0.005)


def test_expansion_reaches_what_resembles_the_best_results():
    search = search_of(np.vstack([arc([0.2, 0.22, 0.24, 0.26, 0.28, 0.4], 0), arc([-0.3], 0)]))
    query = Query({"x": arc([0], 0)})
    assert search.rank([query], 7)[0].rows[-1] == 5
    assert rerankers.rank(search, "expand", [query], 7)[0].rows[-1] == 6


@pytest.mark.parametrize("name", rerankers.names())
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("allowed", [[True], [False] * 3, [True, False, True, True, False, True]])
def test_exactly_the_allowed_rows_come_back_best_first(name, layout, allowed, keypoints):
    vectors = LAYOUTS[layout](np.random.default_rng(0).normal(size=(8, 64)))
    search = replace(search_of(vectors[: len(allowed)], keypoints), allowed=np.array(allowed))
    [ranking] = rerankers.rank(search, name, [Query({"x": vectors[6:]}, {"sift": keypoints[:2]})], 10)
    assert sorted(ranking.rows) == np.flatnonzero(allowed).tolist()
    assert (np.diff(ranking.scores) <= 0).all()


@pytest.mark.parametrize("name", ["expand", "graph"])
def test_the_first_results_do_not_depend_on_how_many_are_asked_for(name):
    vectors = unit(np.random.default_rng(0).normal(size=(1101, 8)))
    search, query = search_of(vectors[1:]), Query({"x": vectors[:1]})
    few, many = (rerankers.rank(search, name, [query], top)[0] for top in (5, 1100))
    assert few.rows.tolist() == many.rows[:5].tolist() and len(many.rows) == 1100


def test_matches_follow_the_turn_between_two_pictures(photos, keypoints):
    turned = sift.describe(photos[1].transpose(Image.Transpose.ROTATE_90))
    x, y, turned_x, turned_y = matches(unpacked(keypoints[1]), unpacked(turned)).T
    assert len(x) > 50
    assert turned_x == pytest.approx(y, abs=0.03) and turned_y == pytest.approx(1 - x, abs=0.03)


def test_unrelated_and_blank_pictures_match_no_more_than_chance(keypoints):
    pictures = [unpacked(features) for features in [*keypoints, keypoints[0][:0]]]
    assert all(len(matches(a, b)) <= CHANCE for a in pictures for b in pictures if a is not b)


def test_geometry_lifts_the_photo_that_a_crop_came_from_and_keeps_the_rest_in_order(photos, keypoints):
    search = search_of(arc(np.arange(6) / 10, 0), keypoints)
    crop = sift.describe(photos[4].crop((40, 30, 170, 130)).rotate(20))
    [ranking] = rerankers.rank(search, "geometry", [Query({"x": arc([0], 0)}, {"sift": [crop]})], 6)
    assert ranking.rows.tolist() == [4, 0, 1, 2, 3, 5]


def test_geometry_says_that_it_needs_an_image(keypoints):
    with pytest.raises(InputError, match="needs a query picture"):
        rerankers.rank(search_of(arc([0], 0), keypoints), "geometry", [Query({"x": arc([0], 0)})], 1)
