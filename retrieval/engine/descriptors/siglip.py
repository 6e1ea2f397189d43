"""SigLIP (Zhai et al., 2023): pictures and text in one space, so that either can be the query."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.neural import Network, as_it_is

# Not in bfloat16, where the odd picture falls below a cosine of 0.999 to its exact vector.
NETWORK = Network("siglip", "google/siglip-base-patch16-224")


def size(picture: Image.Image) -> tuple[int, int]:
    edge = NETWORK.model.config.vision_config.image_size
    return edge, edge


def embed(pictures: list[Image.Image]) -> NDArray[np.float32]:
    inputs = NETWORK.processor(images=pictures, return_tensors="pt")
    return NETWORK.pooled_pictures(NETWORK.model.vision_model, inputs["pixel_values"])


DESCRIPTOR = as_it_is(
    "siglip",
    "What the picture shows, as seen by the SigLIP neural network; also answers text queries.",
    NETWORK.extractor(1, size, embed),
    NETWORK.encode_text,
    parameters={},
)
