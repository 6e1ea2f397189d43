import numpy as np
import pytest
from PIL import Image, ImageEnhance
from scipy.sparse import csr_array, issparse

from retrieval.engine import descriptors
from retrieval.engine.descriptors import bow, sift
from retrieval.engine.picture import shrink
from retrieval.engine.spaces import as_floats

NAMES = ["bow", "vlad", "fisher", "hash"]
BLANK = Image.new("RGB", (64, 48), "white")
CHANGES = {
    "a quarter turn": lambda picture: picture.transpose(Image.Transpose.ROTATE_90),
    "a turn of 30 degrees": lambda picture: picture.rotate(30, Image.Resampling.BICUBIC),
    "shrinking": lambda picture: shrink(picture, 140),
    "dimming": lambda picture: ImageEnhance.Brightness(picture).enhance(0.5),
    "loss of colour": lambda picture: picture.convert("L").convert("RGB"),
    "cropping": lambda picture: picture.crop((20, 15, 160, 125)),
}


@pytest.fixture(scope="module")
def changed(photos):
    return {name: sift.SIFT.extract([change(photo) for photo in photos]) for name, change in CHANGES.items()}


def floats(rows):
    return rows.toarray() if issparse(rows) else as_floats(rows)


@pytest.mark.parametrize("name", NAMES)
def test_a_photo_is_found_again_after_each_change(name, keypoints, changed):
    descriptor = descriptors.get(name)
    fitted = descriptor.fit(keypoints)
    index = floats(descriptor.encode(keypoints, fitted))
    for change, features in changed.items():
        found = (floats(descriptor.encode(features, fitted)) @ index.T).argmax(axis=1)
        assert found.tolist() == list(range(len(keypoints))), change


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("sample", ["one photo", "one blank", "three keypoints", "copies"])
def test_any_sample_gives_a_fit_that_encodes_any_picture(name, sample, keypoints):
    blank, descriptor = sift.describe(BLANK), descriptors.get(name)
    features = {
        "one photo": keypoints[:1],
        "one blank": [blank],
        "three keypoints": [keypoints[0][:3], blank],
        "copies": [keypoints[0][:1].repeat(100, axis=0)] * 3,
    }[sample]
    fitted = descriptor.fit(features)
    rows = floats(descriptor.encode([keypoints[1], blank], fitted))
    assert len(rows) == 2 and np.isfinite(rows).all()
    assert np.array_equal(floats(descriptor.encode([blank], fitted))[0], rows[1])


@pytest.mark.parametrize("name", ["bow", "vlad", "fisher"])
def test_rows_have_length_one(name, keypoints):
    descriptor = descriptors.get(name)
    rows = descriptor.encode(keypoints, descriptor.fit(keypoints))
    assert rows.dtype == np.float32
    assert np.linalg.norm(floats(rows), axis=1) == pytest.approx(1, abs=1e-5)


def test_a_share_of_three_percent_in_a_thousand_of_ten_million_documents_weighs_0_28():
    idf = bow.inverse_document_frequency(np.array([1_000, 10_000_000]), 10_000_000)
    assert bow.tf_idf(csr_array([[3, 97]]), idf).toarray()[0] == pytest.approx([0.28, 0], abs=0.005)


def test_a_keypoint_keeps_its_place():
    across, down = np.meshgrid(np.arange(200) + 0.5, np.arange(100) + 0.5)
    spot = 255 * np.exp(-((across - 150) ** 2 + (down - 30) ** 2) / 50)
    strongest = sift.frames(sift.describe(Image.fromarray(spot.astype(np.uint8))))[0]
    assert strongest[:2] == pytest.approx([0.75, 0.3], abs=0.01)


@pytest.mark.parametrize("size", [(1, 1), (384, 1), (3, 300)])
def test_a_sliver_has_no_keypoints(size):
    assert sift.describe(Image.new("RGB", size)).shape == (0, sift.ROW_BYTES)


def test_a_regular_pattern_stays_within_the_keypoint_limit():
    dots = np.tile(np.pad(np.full((4, 4), 255, np.uint8), 2), (40, 40))
    assert len(sift.describe(Image.fromarray(dots))) == sift.KEYPOINTS
