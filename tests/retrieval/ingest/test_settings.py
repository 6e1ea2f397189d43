import pytest

from cbir_common.errors import InputError
from retrieval.collections.services import create_collection, describe


def test_an_owner_renames_and_describes_a_collection(collection, owner_client):
    fields = {"name": " tints ", "description": "Three of them."}
    owner_client.post(f"/collections/{collection.pk}/describe", fields)
    collection.refresh_from_db()
    assert (collection.name, collection.description) == ("tints", "Three of them.")


def test_a_collection_cannot_take_the_name_of_another(db):
    create_collection("first")
    with pytest.raises(InputError, match="already a collection named “first”"):
        describe(create_collection("second"), "first", "")
