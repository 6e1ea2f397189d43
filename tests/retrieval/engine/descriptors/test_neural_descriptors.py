import sys

import numpy as np
import pytest
from PIL import Image

from cbir_common.errors import InputError
from retrieval.engine import descriptors
from retrieval.engine.descriptors import dinov2, neural, siglip
from tests.requirements import missing
from tests.retrieval.engine.descriptors.pictures import features, nearest, photo


def require(network):
    if how := neural.missing():
        missing("the extra “deep”", how)
    try:
        return network.model
    except InputError as error:
        missing(f"the model {network.source}", str(error))


def test_dinov2_knows_a_scene_when_it_is_grey_cropped_and_mirrored():
    require(dinov2.NETWORK)
    known = [photo("chelsea", (300, 200)), photo("astronaut", (200, 300)), photo("coffee", (300, 200))]
    asked = [photo(name, (220, 220)) for name in ("coffee", "chelsea", "astronaut")]
    asked = [one.convert("L").convert("RGB").transpose(Image.Transpose.FLIP_LEFT_RIGHT) for one in asked]
    assert nearest("dinov2", known, asked) == [2, 0, 1]


def test_dinov2_takes_tiny_and_thin_pictures():
    require(dinov2.NETWORK)
    rows = np.array(features("dinov2", [Image.new("RGB", (1, 1)), photo("coffee", (384, 1))]))
    assert rows.shape == (2, 384) and np.isfinite(rows).all()


def test_siglip_finds_pictures_by_words_however_many():
    require(siglip.NETWORK)
    descriptor = descriptors.get("siglip")
    known = features("siglip", [photo("chelsea", (300, 200)), photo("rocket", (300, 200))])
    fitted = descriptor.fit(known)
    texts = descriptor.encode_text(["A Rocket", "a cat", "a tabby cat " * 100], fitted)
    assert (texts @ descriptor.encode(known, fitted).T).argmax(axis=1).tolist() == [1, 0, 0]


def test_a_model_loads_from_a_folder_and_its_features_are_kept_apart(tmp_path, monkeypatch):
    require(dinov2.NETWORK).save_pretrained(tmp_path)
    dinov2.NETWORK.processor.save_pretrained(tmp_path)
    expected = dinov2.embed([photo("coffee", (56, 56))])
    monkeypatch.setenv("RELEVUE_DINOV2_MODEL", str(tmp_path))
    monkeypatch.setattr(dinov2, "NETWORK", neural.Network("dinov2", "facebook/dinov2-small"))
    assert dinov2.embed([photo("coffee", (56, 56))]) == pytest.approx(expected, abs=1e-4)
    assert dinov2.NETWORK.model.name_or_path == str(tmp_path)
    assert dinov2.NETWORK.extractor(1, dinov2.size, dinov2.embed).name != dinov2.DESCRIPTOR.extractor.name


def test_a_folder_without_a_model_is_named_in_the_error(tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path}.*RELEVUE_DINOV2_MODEL|pip install"):
        _ = neural.Network("dinov2", str(tmp_path)).model


def test_without_the_extra_they_say_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for name in ("dinov2", "siglip"):
        assert 'pip install ".[deep]"' in descriptors.get(name).missing()
    with pytest.raises(InputError, match="pip install"):
        _ = neural.Network("dinov2", "facebook/dinov2-small").model
