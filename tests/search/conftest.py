import pytest

from retrieval.indexes.services import ensure_indexes
from tests import builders


@pytest.fixture
def indexed(collection, owner):
    ensure_indexes(collection, "classic", owner)
    builders.run_jobs()
    return collection
