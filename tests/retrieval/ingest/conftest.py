import pytest

from retrieval.collections import services


@pytest.fixture
def empty(owner):
    return services.create_collection("empty", owner)
