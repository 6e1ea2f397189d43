import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from cbir_common.errors import InputError
from retrieval.engine import descriptors
from retrieval.engine.descriptors import compiled, dinov2, neural, siglip
from retrieval.engine.descriptors.projection import unit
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


@pytest.mark.parametrize("module", [dinov2, siglip])
def test_vectors_are_those_of_transformers_in_float32(module):
    model = require(module.NETWORK)
    for picture in photo("chelsea", (300, 200)), photo("page", (100, 300)):
        picture = picture.resize(module.size(picture))
        inputs = module.NETWORK.processor(
            images=picture, do_resize=False, do_center_crop=False, return_tensors="pt"
        )
        exact = module.NETWORK.pooled(getattr(model, "vision_model", model), inputs)
        assert unit(module.embed([picture]))[0] @ unit(exact)[0] >= 0.999


@pytest.fixture
def tiny_models(tmp_path, monkeypatch):
    """Makes models of one shape with new weights, whose conversions are kept in `tmp_path`."""
    require(dinov2.NETWORK)
    if not find_spec("openvino"):
        missing("OpenVINO", "It comes with the extra “deep”, on x86 processors.")
    from transformers import Dinov2Config, Dinov2Model

    monkeypatch.setattr("huggingface_hub.cached_assets_path", partial(assets_in, tmp_path))
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=1, image_size=28)
    return lambda: Dinov2Model(config).eval()


def assets_in(root, *names):
    (folder := root.joinpath(*names)).mkdir(parents=True, exist_ok=True)
    return folder


def assert_compiles(model):
    import torch

    pixels = torch.rand(1, 3, 28, 28)
    exact = model(pixels).pooler_output.detach().numpy()
    assert compiled.Compiled("tiny", model, pixels)(pixels) == pytest.approx(exact, abs=0.05)


def test_a_conversion_is_kept_until_the_weights_change(tiny_models, tmp_path):
    first, kept = tiny_models(), []
    for model in first, first, tiny_models():
        assert_compiles(model)
        (path,) = tmp_path.rglob("model.bin")
        kept.append((path, path.stat().st_mtime_ns))
    assert kept[0] == kept[1] != kept[2]


def test_a_model_runs_where_its_conversion_cannot_be_kept(tiny_models, tmp_path):
    (tmp_path / "relevue").write_text("not a folder")
    assert_compiles(tiny_models())


def test_openvino_never_loads_its_telemetry(tiny_models, tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('telemetry was loaded')")

    def errors(code):
        command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {code}"]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert errors("import openvino") == "telemetry was loaded\n"
    assert errors(f"import {compiled.__name__} as ours; ours.import_openvino().convert_model") == ""


def test_a_model_loads_from_a_folder_and_its_features_are_kept_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(neural, "find_spec", lambda name: name != "openvino")  # as on an Arm processor
    require(dinov2.NETWORK).save_pretrained(tmp_path)
    dinov2.NETWORK.processor.save_pretrained(tmp_path)
    expected = dinov2.embed([photo("coffee", (56, 56))])
    monkeypatch.setenv("RELEVUE_DINOV2_MODEL", str(tmp_path))
    monkeypatch.setattr(dinov2, "NETWORK", neural.Network("dinov2", "facebook/dinov2-small"))
    assert dinov2.embed([photo("coffee", (56, 56))]) == pytest.approx(expected, abs=1e-4)
    assert dinov2.NETWORK.model.name_or_path == str(tmp_path)
    assert dinov2.NETWORK.extractor(1, dinov2.size, dinov2.embed).name != dinov2.DESCRIPTOR.extractor.name


def test_a_folder_without_a_model_is_named_in_the_error(tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path}.*RELEVUE_DINOV2_MODEL|not installed"):
        _ = neural.Network("dinov2", str(tmp_path)).model


def test_without_the_extra_they_say_that_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for name in ("dinov2", "siglip"):
        assert "not installed" in descriptors.get(name).missing()
    with pytest.raises(InputError, match="not installed"):
        _ = neural.Network("dinov2", "facebook/dinov2-small").model
