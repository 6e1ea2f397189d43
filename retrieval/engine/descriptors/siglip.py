"""SigLIP (Zhai et al., 2023): pictures and text in one space, so that either can be the query."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.base import Descriptor, Fitted
from retrieval.engine.descriptors.neural import Network, missing
from retrieval.engine.descriptors.projection import unit

# Not in bfloat16, where the odd picture falls below a cosine of 0.999 to its exact vector.
NETWORK = Network("siglip", "google/siglip-base-patch16-224")


def size(picture: Image.Image) -> tuple[int, int]:
    edge = NETWORK.model.config.vision_config.image_size
    return edge, edge


def embed(pictures: list[Image.Image]) -> NDArray[np.float32]:
    inputs = NETWORK.processor(images=pictures, return_tensors="pt")
    return NETWORK.pooled_pictures(NETWORK.model.vision_model, inputs["pixel_values"])


def encode_text(texts: Sequence[str], fitted: Fitted) -> NDArray[np.float32]:
    # The model reads its answer at the last position, so text must be padded as it was in training.
    inputs = NETWORK.processor(text=list(texts), padding="max_length", truncation=True, return_tensors="pt")
    return unit(NETWORK.pooled(NETWORK.model.get_text_features, inputs))


DESCRIPTOR = Descriptor(
    "siglip",
    "What the picture shows, as seen by the SigLIP neural network; also answers text queries.",
    version=1,
    extractor=NETWORK.extractor(1, size, embed),
    # Nothing is fitted: centring on the pictures would move them away from the texts.
    fit=lambda features: {},
    encode=lambda features, fitted: unit(np.asarray(features, np.float32)),
    encode_text=encode_text,
    missing=missing,
    signed=True,
)
