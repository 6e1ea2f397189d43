import numpy as np
import pytest
from scipy.spatial import distance as peer
from scipy.special import rel_entr

from cbir_common.errors import InputError
from retrieval.engine.metric import distances
from retrieval.engine.metric.formulas import SMOOTHING

ORACLES = {
    "l1": peer.cityblock,
    "l2": peer.euclidean,
    "squared_l2": peer.sqeuclidean,
    "l0.5": lambda x, y: peer.minkowski(x, y, 0.5),
    "L0.25": lambda x, y: peer.minkowski(x, y, 0.25),
    "cosine": peer.cosine,
    "intersection": lambda x, y: peer.cityblock(x, y) / 2 - 1,
    "Chi-Square": lambda x, y: sum((a - b) ** 2 / (a + b) for a, b in zip(x, y, strict=True) if a + b),
    "jeffrey": lambda x, y: 2 * peer.jensenshannon(x, y) ** 2,
    "kl": lambda x, y: rel_entr(x + SMOOTHING, y + SMOOTHING).sum(),
}


@pytest.mark.parametrize("name", ORACLES)
def test_a_distance_agrees_with_scipy(name, histograms):
    query, rows = histograms[0], histograms[:20]
    expected = [ORACLES[name](query.astype(float), row.astype(float)) for row in rows]
    assert distances.get(name)(query, rows) == pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("name", distances.BUILT_IN)
def test_a_row_scores_the_same_alone_as_among_others(name, histograms):
    distance, query = distances.get(name), histograms[0]
    assert [distance(query, row[None])[0] for row in histograms[:50]] == list(
        distance(query, histograms)[:50]
    )


@pytest.mark.parametrize("name", ["hamming", "l0", "l99", "__import__('os')"])
def test_an_unknown_name_lists_the_choices(name):
    with pytest.raises(InputError, match="Choose from: l1, l2"):
        distances.get(name)


def test_a_histogram_distance_refuses_negative_values(histograms):
    with pytest.raises(InputError, match="negative"):
        distances.get("jeffrey").check(histograms - 0.1)


def test_an_installed_package_adds_distances_by_entry_point(installed_distances, histograms):
    assert {"peak", "gone"} < set(distances.names())
    assert distances.get("peak")(histograms[0], histograms[1:2]) == [peer.chebyshev(*histograms[:2])]
    with pytest.raises(InputError, match="“gone” cannot be loaded"):
        distances.get("gone")


def test_a_distance_that_returns_nan_is_named(histograms):
    broken = distances.Distance("mine", "", distances.pairwise(lambda x, y: np.nan))
    with pytest.raises(InputError, match="“mine” returned NaN"):
        broken(histograms[0], histograms)
