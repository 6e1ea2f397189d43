from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from cbir_common.errors import InputError
from cbir_common.jobs.local import run_here
from retrieval.collections import blobs
from retrieval.engine import picture
from retrieval.indexes.services import ensure_indexes
from retrieval.ingest.ingest import ingest_paths
from retrieval.search.inputs.query_inputs import QueryInput, Unstored
from retrieval.search.services import near_copies, rank_batch, search
from tests import builders


def outside(image, format="PNG"):
    image.save(file := BytesIO(), format)
    return Unstored(blobs.digest_of(file.getvalue()), file)


def held(collection, name):
    return collection.images.get(name=name).blob


def names(results):
    return [hit.image.name for hit in results.hits]


def test_a_held_picture_is_not_decoded_and_ranks_as_its_pixels_do(indexed, monkeypatch):
    blob = held(indexed, "green/2.jpg")
    by_pixels = search(indexed, "classic", QueryInput([outside(Image.open(blob.path))]))
    monkeypatch.delattr(picture, "decode")
    by_vectors = search(indexed, "classic", QueryInput([blob]))
    assert names(by_vectors) == names(by_pixels)
    assert [hit.score for hit in by_vectors.hits] == pytest.approx(
        [h.score for h in by_pixels.hits], abs=1e-5
    )


def test_a_region_asks_by_that_part_of_the_picture(indexed):
    halves = Image.new("RGB", (192, 72))
    for left, hue in ((0, "red"), (96, "blue")):
        halves.paste(Image.open(held(indexed, f"{hue}/4.jpg").path), (left, 0))
    for region, name in (((0, 0, 0.5, 1), "red/4.jpg"), ([0.5, 0, 1, 1], "blue/4.jpg")):
        assert names(search(indexed, "classic", QueryInput([outside(halves)], region=region), 1)) == [name]


def test_held_and_outside_examples_make_one_query(indexed):
    examples = [held(indexed, "red/1.jpg"), outside(Image.open(held(indexed, "blue/1.jpg").path))]
    assert not any("green" in name for name in names(search(indexed, "color", QueryInput(examples), 16)))


def test_a_batch_ranks_only_the_allowed_images_and_records_how(indexed):
    allowed = list(indexed.images.exclude(name__startswith="red").values_list("pk", flat=True))
    batch = rank_batch(indexed, "classic", [QueryInput([held(indexed, "red/1.jpg")])] * 2, 1000, allowed)
    assert [sorted(ranked.ids) for ranked in batch.rankings] == [sorted(allowed)] * 2
    assert np.all(np.diff(batch.rankings[0].scores) <= 0)
    assert (batch.provenance["search"], batch.provenance["indexes"]["color"]["version"]) == ("exact", 1)


def test_a_batch_refuses_images_that_its_index_lacks(indexed, tmp_path):
    run_here(ingest_paths(indexed, [builders.picture_folder(tmp_path / "more", 1, first=50)]))
    indexed.refresh_from_db()
    ask = QueryInput([held(indexed, "red/50.jpg")])
    with pytest.raises(InputError, match="lack 3 of the images"):
        rank_batch(indexed, "classic", [ask], 10, list(indexed.images.values_list("pk", flat=True)))
    assert search(indexed, "classic", ask).unindexed == 3


def test_a_large_collection_switches_to_faiss_and_extends_it(indexed, settings, tmp_path):
    asks = [QueryInput([held(indexed, f"{hue}/1.jpg")]) for hue in builders.HUES]
    exact = rank_batch(indexed, "classic", asks, 5)
    settings.APPROXIMATE_FROM = 20
    run_here(ensure_indexes(indexed, "classic"))
    batch = rank_batch(indexed, "classic", asks, 5)
    assert [batch.provenance[key] for key in ("search", "recall", "recall_queries")] == ["faiss", 1, 3]
    assert [ranked.ids.tolist() for ranked in batch.rankings] == [r.ids.tolist() for r in exact.rankings]

    run_here(ingest_paths(indexed, [builders.picture_folder(tmp_path / "more", 1, first=50)]))
    run_here(ensure_indexes(indexed, "classic"))
    results = search(indexed, "classic", QueryInput([held(indexed, "red/50.jpg")]), 1)
    assert (results.provenance["search"], names(results)) == ("faiss", ["red/50.jpg"])


@pytest.mark.parametrize(
    "edit",
    [
        lambda image: image.resize((200, 150)),
        lambda image: ImageEnhance.Brightness(image).enhance(1.08),
        lambda image: image.crop((5, 4, 91, 68)),
        lambda image: image.crop((9, 0, 96, 72)),
    ],
)
def test_an_edited_picture_is_a_near_copy_of_its_original_alone(indexed, edit):
    copy = outside(edit(Image.open(held(indexed, "blue/6.jpg").path)), "JPEG")
    assert [image.name for image in near_copies(indexed, copy)] == ["blue/6.jpg"]


def test_equal_bytes_are_found_with_no_index(collection):
    assert [image.name for image in near_copies(collection, held(collection, "red/0.jpg"))] == ["red/0.jpg"]
