import pytest

from judging.runs.engines import calling
from judging.runs.engines.services import save_engine
from judging.runs.models import Engine
from judging.setup.query_sets import QueryRow, add_query_set
from judging.setup.services import create_study
from tests.judging.runs.mock_engine import mock_engine

SECRET = "s3cr3t-k3y"


@pytest.fixture
def mock(db, monkeypatch):
    monkeypatch.setattr(calling, "PAUSES", (0.01, 0.01))
    with mock_engine() as server:
        yield server


@pytest.fixture
def typed_study(collection, owner):
    study = create_study("typed", collection, owner, depth=3)
    add_query_set(study, [QueryRow(text=text) for text in ("red", "green", "blue")], owner)
    return study


@pytest.fixture
def engine(typed_study, mock, owner):
    fields = {
        "name": "v1",
        "url": f"{mock.url}/?q={{{{query}}}}&n={{{{count}}}}",
        "results_path": "hits",
        "id_path": "id",
    }
    return save_engine(Engine(study=typed_study), fields, {"Authorization": f"Bearer {SECRET}"}, owner)
