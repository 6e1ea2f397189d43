import json
from io import StringIO

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.jobs.work import execute
from judging.runs.services import queue_runs
from retrieval.engine import descriptors
from retrieval.engine.descriptors import neural
from retrieval.engine.descriptors.projection import unit
from retrieval.indexes.networks.services import add_model
from tests import builders
from tests.requirements import missing
from tests.retrieval.engine.descriptors.pictures import features, photo

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
SEEING = TINY | {"image_size": 32, "patch_size": 8}
PICTURES = [photo("chelsea", (120, 80)), photo("rocket", (70, 120))]


@pytest.fixture(autouse=True)
def deep(db, data_folder):
    if how := neural.missing():
        missing("the extra “deep”", how)


def classifier(folder):
    """Like google/vit-base-patch16-224, its file has no pooler. Each call makes new weights."""
    from transformers import ViTConfig, ViTForImageClassification, ViTImageProcessor

    model, processor = ViTForImageClassification(ViTConfig(**SEEING)).eval(), ViTImageProcessor(size=32)
    for part in model, processor:
        part.save_pretrained(folder)
    return model, processor


def add(source, name=""):
    execute((job := add_model(str(source), name)).pk)
    job.refresh_from_db()
    if job.error:
        raise InputError(job.error)
    return job.result["summary"]


def assert_vectors(name, expected):
    found = descriptors.get(name).encode(features(name, PICTURES), {})
    assert found == pytest.approx(unit(expected.detach().numpy()), abs=1e-3)


def test_a_timm_model_from_the_hub_gives_the_vectors_of_timm():
    import timm
    import torch

    try:
        add("timm/resnet18.a1_in1k")
    except InputError as error:
        if "could not be had" not in str(error):
            raise
        missing("the model timm/resnet18.a1_in1k", str(error))
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    assert_vectors("resnet18-a1_in1k", model(torch.stack([prepare(picture) for picture in PICTURES])))


def test_a_classifier_without_a_pooler_gives_its_class_token(tmp_path):
    model, processor = classifier(tmp_path / "Tiny.ViT")
    add(tmp_path / "Tiny.ViT")
    assert_vectors("tiny-vit", model.vit(**processor(PICTURES, return_tensors="pt")).last_hidden_state[:, 0])


def test_a_model_of_pictures_and_text_puts_both_in_its_common_space(tmp_path):
    from transformers import CLIPConfig, CLIPImageProcessor, CLIPModel, CLIPProcessor, CLIPTokenizer

    words = {word: at for at, word in enumerate(["a</w>", "b</w>", "<|startoftext|>", "<|endoftext|>"])}
    reading = TINY | {"vocab_size": 4, "bos_token_id": 2, "eos_token_id": 3, "max_position_embeddings": 8}
    model = CLIPModel(CLIPConfig(text_config=reading, vision_config=SEEING, projection_dim=12)).eval()
    processor = CLIPProcessor(CLIPImageProcessor(size=32, crop_size=32), CLIPTokenizer(words, merges=[]))
    for part in model, processor:
        part.save_pretrained(tmp_path / "clip")
    add(tmp_path / "clip")
    expected = model(**processor(text=["a b", "b"], images=PICTURES, padding=True, return_tensors="pt"))
    assert_vectors("clip", expected.image_embeds)
    texts = descriptors.get("clip").encode_text(["a b", "b", "a " * 50], {})
    assert texts[:2] == pytest.approx(expected.text_embeds.detach().numpy(), abs=1e-5)


def test_a_changed_folder_counts_only_when_added_again_and_then_makes_a_new_run(collection, owner, tmp_path):
    def run():
        [made] = queue_runs(study, ["tiny"], owner)
        builders.run_jobs()
        return made, np.frombuffer(made.rankings.order_by("query").first().scores, "<f4").tolist()

    classifier(folder := tmp_path / "tiny")
    call_command("add_model", folder, stdout=StringIO())
    assert add(folder) == "tiny has not changed"
    classifier(folder)
    study = builders.bare_study(collection, owner, queries=1)
    first, scores = run()
    assert run()[0] == first
    assert "need rebuilding" in add(folder)
    second, other_scores = run()
    assert second != first and other_scores != scores
    assert collection.indexes.get(descriptor="tiny").version == 2


def pickled(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


def configured(**changes):
    def change(folder):
        (folder / "own.py").write_text("raise SystemExit('its code was run')")
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))

    return change


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (pickled, "has no model.safetensors"),
        (
            configured(model_type="own", auto_map={"AutoConfig": "own.C", "AutoModel": "own.M"}),
            "code of its own",
        ),
        (configured(num_hidden_layers=2), "lacks 16 of its weights"),
        (configured(model_type="bert", vocab_size=4), "a bert model, which makes no vector of a picture"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "cannot be used"),
    ],
)
def test_an_unfit_model_is_refused_and_leaves_nothing(tmp_path, data_folder, spoil, cause):
    classifier(folder := tmp_path / "tiny")
    spoil(folder)
    with pytest.raises(InputError, match=cause):
        add(folder)
    assert list((data_folder / "models").iterdir()) == []


def test_an_administrator_adds_and_removes_a_model_on_the_page(client, collection, tmp_path, data_folder):
    client.force_login(User.objects.create_superuser("admin"))
    classifier(folder := tmp_path / "tiny")
    page, indexes = reverse("models"), reverse("collection-indexes", args=[collection.pk])
    for form, cause in [
        ({"source": folder, "name": "classic"}, "There is a method named classic already"),
        ({"source": folder, "name": "../up"}, "cannot name a descriptor"),
        ({"source": folder / "none"}, "There is no folder"),
        ({"source": "../tiny"}, "the full path of its folder"),
    ]:
        assert cause in client.post(page, form).text
    client.post(page, {"source": folder, "name": "Mine"})
    builders.run_jobs()
    assert "16 numbers, from its class token" in client.get(page).text
    assert 'value="mine"' in client.get(indexes).text
    assert "The name mine belongs to" in client.post(page, {"source": tmp_path, "name": "mine"}).text
    client.post(reverse("model-remove"), {"name": "mine"})
    assert 'value="mine"' not in client.get(indexes).text
    assert list((data_folder / "models").iterdir()) == []
