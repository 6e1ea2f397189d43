import numpy as np
import pytest
from scipy.sparse import csr_array

from retrieval.engine import spaces, storage
from retrieval.engine.descriptors.projection import unit
from retrieval.engine.search import Corpus, Query, Search, aligned
from retrieval.engine.spaces import space_of

COUNT = 600
WEIGHTS = {"dense": 0.5, "sparse": 0.3, "binary": 0.2}


@pytest.fixture(scope="module")
def matrices():
    random = np.random.default_rng(0)
    return {
        "dense": unit(random.normal(size=(COUNT, 37))),
        "sparse": csr_array(unit(random.random((COUNT, 90)) * (random.random((COUNT, 90)) < 0.1))),
        "binary": random.integers(0, 256, (COUNT, 16), np.uint8),
    }


@pytest.fixture(scope="module")
def corpus(matrices):
    return Corpus(np.arange(COUNT) * 2, {key: space_of(matrix) for key, matrix in matrices.items()})


@pytest.fixture(scope="module")
def truth(matrices):
    dense, sparse = matrices["dense"].astype(float), matrices["sparse"].toarray().astype(float)
    bits = np.unpackbits(matrices["binary"], axis=1)
    differing = (bits[:, None] != bits[None]).mean(axis=2)
    return 0.5 * dense @ dense.T + 0.3 * sparse @ sparse.T + 0.2 * (1 - 2 * differing)


@pytest.mark.parametrize("top", [1, 10, COUNT + 5])
def test_a_fused_score_is_the_weighted_sum_over_all_three_layouts(corpus, truth, top):
    rankings = Search(corpus, WEIGHTS).rank([corpus.query([row]) for row in range(5)], top)
    for row, ranking in enumerate(rankings):
        assert ranking.rows.tolist() == np.argsort(-truth[row])[:top].tolist()
        assert ranking.scores == pytest.approx(truth[row, ranking.rows], abs=1e-7)


def test_several_examples_score_their_mean(corpus, truth):
    several, single = Search(corpus, WEIGHTS).rank([corpus.query([3, 4, 9]), corpus.query([7])], 20)
    assert several.rows.tolist() == np.argsort(-truth[[3, 4, 9]].mean(axis=0))[:20].tolist()
    assert single.rows[0] == 7


def test_a_float_query_scores_every_layout_as_the_stored_one_does(corpus, truth):
    query = Query({key: space.floats([5]) for key, space in corpus.spaces.items()})
    assert Search(corpus, WEIGHTS).scores(query) == pytest.approx(truth[5], abs=1e-5)


@pytest.mark.parametrize("step", [2, 50, None])
def test_only_allowed_images_are_ranked(corpus, truth, step):
    rows = np.arange(1, COUNT, step) if step else np.empty(0, int)
    [ranking] = Search(corpus, WEIGHTS, corpus.mask(corpus.ids[rows])).rank([corpus.query([0])], 20)
    assert ranking.rows.tolist() == rows[np.argsort(-truth[0, rows])][:20].tolist()


def test_equal_vectors_rank_in_row_order_alone_or_in_a_batch(matrices):
    corpus = Corpus(np.arange(603), {"dense": space_of(np.tile(matrices["dense"][:9], (67, 1)))})
    search, queries = Search(corpus, {"dense": 1}), [corpus.query([row]) for row in range(9)]
    for row, ranking in enumerate(search.rank(queries, 30)):
        assert ranking.rows.tolist() == list(range(row, 270, 9))
        assert search.rank([queries[row]], 30)[0].rows.tolist() == ranking.rows.tolist()


def test_shares_of_an_image_compared_with_itself_are_the_weights(corpus):
    shares = Search(corpus, WEIGHTS).shares(corpus.query([1]), np.array([1]))
    assert {key: share[0] for key, share in shares.items()} == pytest.approx(WEIGHTS)


def test_neighbours_leave_the_image_itself_out(corpus, truth):
    rows, _ = Search(corpus, WEIGHTS).neighbours(4)
    assert np.array_equal(rows, np.argsort(-(truth - 9 * np.eye(COUNT)))[:, :4])


def test_unknown_ids_have_no_row(corpus):
    assert corpus.rows_of([8, 3, 2, 10**6]).tolist() == [4, 1]


@pytest.mark.parametrize(("other", "shared"), [([1, 2], [1, 2]), ([9, 3, 1], [1, 3])])
def test_a_corpus_holds_the_images_that_all_its_spaces_hold(other, shared):
    def numbered(ids):
        return np.array(ids), space_of(np.array(ids, np.float32)[:, None])

    corpus = aligned({"a": numbered([1, 2, 3, 4]), "b": numbered(other)})
    assert corpus.ids.tolist() == shared
    assert [space.matrix[:, 0].tolist() for space in corpus.spaces.values()] == [shared, shared]


@pytest.mark.parametrize("key", WEIGHTS)
def test_shards_joined_on_disk_search_like_the_whole(tmp_path, matrices, corpus, key):
    for name, rows in {"a": slice(7), "b": slice(7, COUNT)}.items():
        spaces.save(tmp_path / name, corpus.ids[rows], matrices[key][rows])
    spaces.join(tmp_path / "all", [tmp_path / "a", tmp_path / "b"])
    ids, space = spaces.load(tmp_path / "all")
    assert np.array_equal(ids, corpus.ids)
    example = space.take([11])
    assert space.similarities(example) == pytest.approx(corpus.spaces[key].similarities(example))


def test_features_of_any_length_come_back_by_id(tmp_path):
    store = storage.FeatureStore(tmp_path / "keypoints")
    features = {image: np.full((image % 3, 4), image, np.uint8) for image in (3, 4, 5, 9, 12)}
    for ids in ([3, 4, 5], [9, 12], [3, 4, 5]):
        store.add(ids, [features[image] for image in ids])
    assert store.ids().tolist() == list(features)
    assert store.held([4, 10, 99]).tolist() == [True, False, False]
    assert [found.tolist() for found in store.get([5, 12, 4])] == [features[i].tolist() for i in (5, 12, 4)]


def test_a_write_that_fails_leaves_nothing_behind(tmp_path):
    def pieces():
        yield np.zeros(3)
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        storage.write(tmp_path / "shard", {"values": pieces()})
    assert list(tmp_path.iterdir()) == []
