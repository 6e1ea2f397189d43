"""The page, the API and the command give one answer, and each part of a search has its effect."""

import json
from io import BytesIO, StringIO

import pytest
from django.core.management import call_command

from retrieval.collections import blobs
from retrieval.indexes.services import ensure_indexes
from retrieval.search.inputs.query_inputs import QueryInput
from retrieval.search.inputs.uploads import picture_token
from retrieval.search.request import SearchRequest
from tests import builders
from tests.cbir_site.api.conftest import client_for
from tests.retrieval.search.test_page import image, names, page


@pytest.mark.parametrize(
    ("shared", "typed", "written"),
    [
        ({"method": "color:2+shape", "rerank": "expand", "keywords": "NOT green"}, {}, {}),
        ({"method": "rgb@l1", "radius": 1.2}, {}, {}),
        ({}, {"hue_from": 90, "hue_to": 260}, {"hue": "90:260"}),
    ],
)
def test_page_api_and_command_agree(owner_client, owner, collection, tmp_path, shared, typed, written):
    flags = [f"--{key}={value}" for key, value in (shared | written).items()]
    call_command("search", "hues", tmp_path / "hues/red/0.jpg", "--json", *flags, stdout=(out := StringIO()))
    printed = [hit["name"] for hit in json.loads(out.getvalue())["queries"]["0.jpg"]]
    form = shared | written | {"images": "red/0.jpg"}
    answer = client_for(owner).post(f"/api/collections/{collection.pk}/search", form).json()
    shown = page(owner_client, collection, image=image(collection, "red/0.jpg"), **shared, **typed)
    assert names(shown) == printed == [hit["name"] for hit in answer["results"]]
    assert 1 < len(printed) < 24


def test_marks_take_the_place_of_a_reranking_on_the_page_too(owner_client, indexed):
    asked = {"image": image(indexed, "red/0.jpg"), "round": image(indexed, "red/1.jpg"), "rerank": "geometry"}
    assert page(owner_client, indexed, **asked).context["results"].provenance["method"] == "classic"


def test_shares_describe_the_query_as_the_marks_moved_it(indexed):
    """A red query finds no colour in common with a green picture, until green ones are marked relevant."""
    marks = {image(indexed, f"green/{n}.jpg"): True for n in range(6)} | {image(indexed, "red/1.jpg"): False}
    ask = QueryInput([indexed.images.get(name="red/0.jpg").blob])

    def colour_share(rounds):
        [results] = SearchRequest(indexed, rounds=rounds, strategy="rocchio").answer([ask])
        return next(hit.shares["color"] for hit in results.hits if hit.image.name == "green/7.jpg")

    assert colour_share([]) == 0
    assert colour_share([marks]) > 0.5


@pytest.fixture
def blue(study):
    builders.label_by_folder(study)
    ensure_indexes(study.collection, ["classic", "color-layout"])
    builders.run_jobs()
    return study.topics.get(title="blue")


def test_a_category_orders_what_a_keyword_filter_finds(owner_client, collection, blue):
    found = names(page(owner_client, collection, topic=blue.pk, keywords="green OR red OR blue", top=8))
    red = names(
        page(owner_client, collection, topic=blue.study.topics.get(title="red").pk, keywords="NOT green")
    )
    assert {name[:4] for name in found} == {"blue"}
    assert [name[:3] for name in red] == ["red"] * 8 + ["blu"] * 8


def test_a_category_narrows_a_sketch_and_leaves_it_its_method(owner_client, collection, blue):
    content = builders.picture_bytes("red", 99)
    sketch = picture_token(collection, blobs.store(BytesIO(content), len(content), "sketch.png"))
    for topic, found in [(blue.pk, {"blue"}), ("auto", {"red", "green", "blue"})]:
        shown = page(owner_client, collection, sketch=sketch, topic=topic).context
        assert shown["results"].provenance["method"] == "color-layout"
        assert {hit.image.folder for hit in shown["hits"]} == found
