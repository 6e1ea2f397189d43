import json
from io import BytesIO

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse
from PIL import Image
from skimage import data

from cbir_common.errors import InputError
from retrieval.collections import blobs
from retrieval.engine.picture import shrink
from retrieval.indexes.services import ensure_indexes
from retrieval.search.inputs.uploads import picture_token
from tests.builders import make_collection, picture_bytes, run_jobs


def page(client, collection, **params):
    return client.get(reverse("search", args=[collection.pk]), params)


def folders(response):
    return [hit.image.folder for hit in response.context["hits"]]


def command(capsys, *words):
    call_command("search", "hues", *words, "--json")
    queries = json.loads(capsys.readouterr().out)["queries"]
    return {query: [hit["name"].partition("/")[0] for hit in hits] for query, hits in queries.items()}


def token(collection, path):
    return picture_token(collection, blobs.keep(path.read_bytes()))


@pytest.fixture
def green_and_blue(tmp_path):
    halves = [Image.open(BytesIO(picture_bytes(hue, 99))) for hue in ("green", "blue")]
    Image.fromarray(np.hstack(halves)).save(tmp_path / "both.png")
    return tmp_path / "both.png"


@pytest.mark.parametrize(("region", "folder"), [("0,0,0.5,1", "green"), ("0.5,0,1,1", "blue")])
def test_a_region_is_searched_by_itself(owner_client, indexed, green_and_blue, capsys, region, folder):
    asked = {"picture": token(indexed, green_and_blue), "region": region}
    assert folders(page(owner_client, indexed, top=5, **asked)) == [folder] * 5
    assert command(capsys, green_and_blue, "--region", region, "--top=5") == {"both.png": [folder] * 5}
    shown = owner_client.get(reverse("search-region", args=[indexed.pk]), asked)
    assert Image.open(BytesIO(shown.content)).size == (96, 72)


def test_keywords_list_images_alone_and_filter_a_ranking(owner_client, indexed, green_and_blue, capsys):
    assert folders(page(owner_client, indexed, keywords="NOT (red OR blue)")) == ["green"] * 8
    red = indexed.images.get(name="red/0.jpg")
    assert folders(page(owner_client, indexed, image=red.pk, keywords="blue")) == ["blue"] * 8
    assert "No picture passes" in page(owner_client, indexed, image=red.pk, keywords="red blue").text
    assert command(capsys, "--keywords", "gre*") == {"filter": ["green"] * 8}
    assert command(capsys, "--keywords", "red", green_and_blue) == {"both.png": ["red"] * 8}


def test_bounds_offer_their_index_and_then_filter(owner_client, collection, capsys):
    assert 'name="method" value="tone"' in page(owner_client, collection, hue_from=330, hue_to=30).text
    assert command(capsys, "--hue", "90:270", "--keywords", "NOT green") == {"filter": ["blue"] * 8}
    assert folders(page(owner_client, collection, hue_from=330, hue_to=30)) == ["red"] * 8
    assert folders(page(owner_client, collection, brightness_to=20)) == []


def test_a_text_brings_its_own_method(owner_client, collection, hue_words, capsys):
    assert command(capsys, "--text", "blue", "--text", "red", "--top=2") == {
        "blue": ["blue"] * 2,
        "red": ["red"] * 2,
    }
    response = page(owner_client, collection, text="green", method="classic", rerank="expand", top=3)
    assert folders(response) == ["green"] * 3 and "by siglip/expand" in response.text


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"region": "0.5,0,0.2,1"}, "A region is"),
        ({"region": "nan,0,1,1"}, "A region is"),
        ({"hue_from": "red"}, "from 0 to 360"),
        ({"saturation_from": "80", "saturation_to": "20"}, "is above the upper"),
        ({"keywords": "(red"}, "not closed"),
    ],
)
def test_a_mistake_is_explained_on_the_page(owner_client, collection, params, cause):
    assert (
        cause
        in page(owner_client, collection, image=collection.images.first().pk, **params).context["problem"]
    )


def test_the_command_needs_something_to_search_by(collection):
    with pytest.raises(InputError, match="Give a query"):
        call_command("search", "hues")


def test_an_uploaded_table_shows_on_the_keywords_page(owner_client, collection):
    table = SimpleUploadedFile("tags.csv", b"image,keywords\nred/0.jpg,<Poppy>\nnone.jpg,x\n")
    response = owner_client.post(
        reverse("keywords-import", args=[collection.pk]), {"table": table}, follow=True
    )
    assert "keywords=%22poppy%22" in response.text and "such as none.jpg" in response.text


def test_an_outside_picture_is_reranked_and_its_matches_are_drawn(owner_client, owner, tmp_path):
    (tmp_path / "photos").mkdir()
    for source in (data.coffee, data.chelsea, data.astronaut):
        photo = shrink(Image.fromarray(source()), 160)
        photo.save(tmp_path / "photos" / f"{source.__name__}.png")
    photo.rotate(25).save(tmp_path / "turned.png")
    collection = make_collection(tmp_path / "photos", owner)
    ensure_indexes(collection, ["bow/geometry", "hash/graph", "bow/expand"])
    run_jobs()
    asked = {"picture": token(collection, tmp_path / "turned.png")}
    for method in ("hash/graph", "bow/expand", "bow/geometry"):
        response = page(owner_client, collection, method=method, **asked)
        assert response.context["hits"][0].image.name == "astronaut.png"
    best, other, _ = (
        reverse("search-matches", args=[collection.pk, hit.image.pk]) for hit in response.context["hits"]
    )
    assert best in response.text and owner_client.get(best, asked).text.count("<line ") > 20
    assert "adds nothing" in owner_client.get(other, asked).text
