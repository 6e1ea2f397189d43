import pytest
from django.contrib.auth.models import User

from judging.setup.members import set_role
from retrieval.indexes.services import ensure_indexes
from tests import builders


@pytest.fixture
def judged(study):
    """The small study with its pool labelled."""
    builders.label_by_folder(study)
    ensure_indexes(study.collection, "classic")
    builders.run_jobs()
    return study


@pytest.fixture
def reader_client(client, judged):
    """An assessor of the study who may also see its collection."""
    reader = User.objects.create_user("assessor-1")
    judged.collection.readers.add(reader)
    set_role(judged, reader, "assessor")
    client.force_login(reader)
    return client
