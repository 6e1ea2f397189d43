import numpy as np
import pytest

from retrieval.engine.metric import distances, trigen, triplets
from retrieval.engine.metric.modifiers import BASES


@pytest.fixture(scope="session")
def histograms():
    """Mixtures of a few themes, with empty bins and some exact copies."""
    generator = np.random.default_rng(0)
    rows = generator.dirichlet([0.4] * 5, 260) @ generator.dirichlet([0.2] * 24, 5)
    rows[rows < 0.005] = 0
    rows[250:] = rows[100:110]
    return (rows / rows.sum(axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture
def installed_distances(tmp_path, monkeypatch):
    package = tmp_path / "site" / "my_distances-1.0.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: my-distances\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        "[relevue.distances]\npeak = scipy.spatial.distance:chebyshev\ngone = no_such_module:distance\n"
    )
    monkeypatch.syspath_prepend(package.parent)
    distances.installed.cache_clear()
    yield
    distances.installed.cache_clear()


@pytest.fixture
def small_fits(monkeypatch):
    monkeypatch.setattr(triplets.draw, "__defaults__", (2000, 0.1, 0))
    monkeypatch.setattr(trigen.fit, "__defaults__", (trigen.DEFAULT_CRITERION, BASES[::30]))
