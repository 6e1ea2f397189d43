from django.urls import reverse

from judging.setup.services import create_study
from judging.studies.models import Study


def test_a_study_that_is_still_being_removed_does_not_hold_its_collection(collection, owner, owner_client):
    create_study("study", collection, owner)
    page = reverse("collection-delete", args=[collection.pk])
    assert "1 study uses its pictures" in owner_client.get(page).text
    Study.objects.update(deleted=True)
    assert "Delete for good" in owner_client.get(page).text
