"""The pages offer a descriptor with a distance exactly when the two work together."""

from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from retrieval.engine import descriptors, methods
from retrieval.engine.metric import distances
from retrieval.indexes.distances.building import prepare
from retrieval.indexes.distances.store import Stored
from retrieval.indexes.services import ensure_indexes
from tests import builders


def works(index, distance):
    try:
        prepare(Stored.of(index, distance), with_table=False)
    except InputError:
        return False
    return True


def test_every_offered_pair_works_and_no_other(collection):
    names = [name for name in descriptors.names() if descriptors.get(name).extractor.queue == "bulk"]
    ensure_indexes(collection, names)
    builders.run_jobs()
    # Whether its logarithms fall below zero depends on the pictures.
    for index in collection.indexes.exclude(descriptor="gabor"):
        working = [name for name in distances.BUILT_IN if works(index, name)]
        assert [
            name for name in methods.distances_for(index.descriptor) if name in distances.BUILT_IN
        ] == working, index


def test_a_pair_that_cannot_work_is_not_offered_and_starts_no_job(owner_client, collection):
    lab, jobs = reverse("distances", args=[collection.pk]), Job.objects.count()
    offered = owner_client.get(lab).context["descriptors"]
    assert ("hash" in offered, "jeffrey" in offered["vlad"], "jeffrey" in offered["rgb"]) == (
        False,
        False,
        True,
    )
    assert (
        "words or bits" in owner_client.post(lab, {"descriptor": "hash", "distance": "l1"}, follow=True).text
    )
    assert Job.objects.count() == jobs
    page = owner_client.get(reverse("search", args=[collection.pk]), {"method": "hash"})
    assert 'id="distance"' not in page.text
