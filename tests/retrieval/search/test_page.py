from io import BytesIO

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from retrieval.collections import blobs
from retrieval.search.inputs.uploads import picture_token
from tests import builders


def page(client, collection, **params):
    return client.get(reverse("search", args=[collection.pk]), params)


def names(response):
    return [hit.image.name for hit in response.context["hits"]]


def image(collection, name):
    return collection.images.get(name=name).pk


def upload(client, collection, content):
    files = {"files": SimpleUploadedFile("mine.jpg", content)}
    return client.post(reverse("search-upload", args=[collection.pk]), files, HTTP_ACCEPT="application/json")


def test_without_a_query_the_page_offers_images_to_start_from(owner_client, indexed):
    assert len(page(owner_client, indexed).context["starters"]) == 24


def test_a_collection_image_finds_itself_and_then_its_kind(owner_client, indexed):
    response = page(owner_client, indexed, image=image(indexed, "red/3.jpg"), top=8)
    assert names(response)[0] == "red/3.jpg"
    assert [name[:3] for name in names(response)] == ["red"] * 8
    assert "Share of the score: color" in response.text


def test_an_uploaded_picture_is_named_by_the_address(owner_client, indexed):
    [token] = upload(owner_client, indexed, builders.picture_bytes("blue", 99)).json()["pictures"]
    response = page(owner_client, indexed, picture=token, top=5)
    assert [name[:4] for name in names(response)] == ["blue"] * 5
    assert owner_client.get(response.context["examples"][0].thumbnail_url).status_code == 200


def test_an_upload_that_is_no_picture_is_refused_by_name(owner_client, indexed):
    assert upload(owner_client, indexed, b"words").json()["error"].startswith("mine.jpg: not a JPEG")


def test_sliders_take_the_place_of_the_methods_weights(owner_client, indexed):
    asked = {"image": image(indexed, "red/3.jpg")}
    moved = page(
        owner_client, indexed, **asked, **{"weight.color": 0, "weight.texture": 70, "weight.shape": 0}
    )
    assert names(moved) == names(page(owner_client, indexed, **asked, method="texture"))
    assert [slider["at"] for slider in moved.context["sliders"]] == [0, 70, 0]


@pytest.mark.parametrize("rerank", ["expand", "graph"])
def test_a_small_collection_is_reranked_with_no_job(owner_client, indexed, rerank):
    response = page(owner_client, indexed, image=image(indexed, "red/3.jpg"), rerank=rerank, top=3)
    assert response.context["results"].provenance["method"] == f"classic/{rerank}"
    assert [name[:3] for name in names(response)] == ["red"] * 3


def test_a_method_without_an_index_offers_to_build_it(owner_client, indexed):
    asked = {"image": image(indexed, "red/3.jpg"), "method": "rgb"}
    assert "Build the index" in page(owner_client, indexed, **asked).text
    owner_client.post(reverse("collection-index-build", args=[indexed.pk]), {"method": "rgb"})
    builders.run_jobs()
    assert names(page(owner_client, indexed, **asked))[0] == "red/3.jpg"


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"method": "<b>"}, "“&lt;b&gt;” cannot be part of a method"),
        ({"top": "0"}, "Results: Ensure this value"),
        ({"image": "999999"}, "not in this collection"),
        ({"picture": "nonsense"}, "Upload it again"),
        ({"weight.color": "0"}, "needs a weight above 0"),
        ({"weight.color": "much"}, "from 0 to 100"),
    ],
)
def test_a_bad_address_is_explained_on_the_page(owner_client, indexed, params, cause):
    assert cause in page(owner_client, indexed, **params).text


def test_a_picture_uploaded_to_one_collection_cannot_be_fetched_through_another(owner_client, indexed, owner):
    content = builders.picture_bytes("blue", 99)
    token = picture_token(indexed, blobs.store(BytesIO(content), len(content), "mine.jpg"))
    other = owner.owned_collections.create(name="other")
    assert owner_client.get(reverse("search-picture", args=[other.pk, token, "thumb"])).status_code == 400


def test_a_stranger_can_neither_search_nor_index(client, indexed):
    client.force_login(User.objects.create_user("stranger"))
    assert page(client, indexed).status_code == 404
    assert upload(client, indexed, builders.picture_bytes()).status_code == 404
    assert (
        client.post(reverse("collection-index-build", args=[indexed.pk]), {"method": "rgb"}).status_code
        == 404
    )


def test_database_queries_do_not_grow_with_the_results(owner_client, indexed):
    def count(top):
        with CaptureQueriesContext(connection) as queries:
            page(owner_client, indexed, image=image(indexed, "red/3.jpg"), top=top)
        return len(queries)

    assert count(24) == count(2)


def test_the_collection_and_index_pages_show_what_is_built(owner_client, indexed):
    for name in ("collection", "collection-indexes"):
        assert owner_client.get(reverse(name, args=[indexed.pk])).text.count("up to date") == 3
