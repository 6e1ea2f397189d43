import pytest

from retrieval.engine.metric import distances, trigen, triplets
from retrieval.engine.metric.modifiers import BASES
from retrieval.indexes.services import ensure_indexes
from tests import builders


@pytest.fixture
def indexed(collection, owner):
    ensure_indexes(collection, "classic", owner)
    builders.run_jobs()
    return collection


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
