from dataclasses import replace

import pytest
from PIL import Image

from retrieval.engine.descriptors import siglip, tone
from tests.builders import HUES
from tests.search.conftest import indexed  # noqa: F401


@pytest.fixture
def hue_words(monkeypatch):
    """Stands in for the neural model, which has tests of its own: `tone`, taught the names of three hues."""

    def encode_text(texts, fitted):
        return tone.encode([tone.describe(Image.new("RGB", (1, 1), HUES[text])) for text in texts], fitted)

    monkeypatch.setattr(
        siglip, "DESCRIPTOR", replace(tone.DESCRIPTOR, name="siglip", encode_text=encode_text)
    )
