from dataclasses import replace

import numpy as np
import pytest
from django.urls import reverse

from judging.evaluation.likeness import guess_chances
from judging.guesses import built_in, vectors
from judging.guesses.reading import pools_of
from judging.setup.services import change_settings
from retrieval.collections.models import Image
from retrieval.collections.pictures import NO_ADDRESS
from retrieval.engine.descriptors import dinov2, siglip
from retrieval.engine.descriptors.base import Extractor
from retrieval.engine.descriptors.projection import unit
from tests import builders
from tests.judging.guesses.conftest import by_folder, guessed
from tests.judging.runs.mock_engine import mock_engine


@pytest.fixture
def seen(monkeypatch):
    """Stands in for the networks, which have tests of their own: a mean colour. Lists what they are shown."""
    pictures = []

    def extract(some):
        pictures.extend(some)
        return [np.asarray(one).mean(axis=(0, 1)) for one in some]

    def encode_text(texts, fitted):
        return unit(np.array([builders.HUES[text] for text in texts]))

    for module in (siglip, dinov2):
        extractor = Extractor(f"mean-{module.DESCRIPTOR.name}", 1, 32, extract)
        changes = {"extractor": extractor, "encode_text": encode_text, "missing": lambda: None}
        monkeypatch.setattr(module, "DESCRIPTOR", replace(module.DESCRIPTOR, **changes))
    return pictures


def test_it_looks_only_at_pooled_pictures_and_follows_the_pool(owner_client, collection, owner, seen):
    study = builders.make_study(collection, owner, folders=["red"], queries=1, depth=10)
    for _ in range(2):
        owner_client.post(reverse("guesses-built-in", args=[study.pk]))
    for depth in (10, 20):
        change_settings(study, depth=depth)
        builders.run_jobs()
        truth = by_folder(study)
        assert {pair: round(grade) for pair, grade in guessed(study).items()} == truth
        assert len(seen) == 2 * (len(truth) + 1)

    job = study.guessers.get().job
    built_in.follow_changes(study, [study.topics.get().pk])
    assert study.guessers.get().job == job
    [pool] = pools_of(study).values()
    assert [rows.shape for rows in vectors.known_vectors(collection.pk, pool, ["siglip"])] == [(len(pool), 3)]


@pytest.mark.parametrize("given", ["pictures", "words", "pictures and a meaningless title"])
def test_words_or_pictures_find_the_relevant_images(given):
    random = np.random.default_rng(0)
    centres, classes = random.normal(size=(11, 64)), np.arange(200) % 10
    pool = {name: unit(centres[classes] + random.normal(size=(200, 64))) for name in ("siglip", "dinov2")}
    examples = {name: unit(centres[:1] + random.normal(size=(1, 64))) for name in pool if "pictures" in given}
    words = None if given == "pictures" else unit(centres[[0 if given == "words" else 10]])
    assert np.mean((guess_chances(pool, examples, words) > 0.5) == (classes == 0)) > 0.95


@pytest.mark.parametrize("size", [1, 2, 30])
def test_images_that_all_look_alike_get_an_even_chance(size):
    pool = dict.fromkeys(("siglip", "dinov2"), unit(np.ones((size, 4))))
    assert guess_chances(pool, {}, pool["siglip"][:1]) == pytest.approx(0.5, abs=0.1)


def test_guessing_waits_for_pictures_and_passes_over_those_that_cannot_be_had(study, owner, seen):
    with mock_engine() as host:
        host.answer = lambda asked: (
            (200, {}, builders.picture_bytes()) if "3" in asked.path else (404, {}, b"")
        )
        for name in ("red/3.jpg", "red/4.jpg"):
            Image.objects.filter(name=name).update(blob=None, address=f"{host.url}/{name}")
        built_in.start(study, owner)
        builders.run_jobs()
    assert guessed(study).keys() == {pair for pair in by_folder(study) if pair[1] != "red/4.jpg"}
    assert ("red", "red/3.jpg") in guessed(study)


def test_a_pool_without_pictures_gets_no_guess_and_the_model_names_no_folder(
    study, owner, seen, monkeypatch, tmp_path
):
    monkeypatch.setenv("RELEVUE_SIGLIP_MODEL", str(tmp_path))
    Image.objects.update(blob=None, problem=NO_ADDRESS)
    guesser = built_in.start(study, owner)
    builders.run_jobs()
    assert (guessed(study), guesser.model) == ({}, f"{tmp_path.name} and facebook/dinov2-small")
