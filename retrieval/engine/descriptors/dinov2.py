"""DINOv2 (Oquab et al., 2023): the class token of a vision transformer trained without labels."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from retrieval.engine.descriptors.neural import Network, missing
from retrieval.engine.descriptors.projection import projected, unit

NETWORK = Network("dinov2", "facebook/dinov2-small", bfloat16=True)
PATCH = 14
PATCHES = 216


def size(picture: Image.Image) -> tuple[int, int]:
    """The whole picture in its own proportions, where the model's usual crop would cut off its ends."""
    proportion = min(max(picture.width / picture.height, 1 / 6), 6)
    return PATCH * round((PATCHES * proportion) ** 0.5), PATCH * round((PATCHES / proportion) ** 0.5)


def embed(pictures: list[Image.Image]) -> NDArray[np.float32]:
    inputs = NETWORK.processor(images=pictures, do_resize=False, do_center_crop=False, return_tensors="pt")
    return NETWORK.pooled_pictures(NETWORK.model, inputs["pixel_values"])


DESCRIPTOR = replace(
    projected(
        "dinov2",
        "What the picture shows, as seen by the DINOv2 neural network.",
        version=1,
        extractor=NETWORK.extractor(1, size, embed),
        dimensions=192,
        # Below zero: the strongest axes say what is shown, the weak ones how.
        whitening=-0.1,
        prepare=unit,
    ),
    missing=missing,
    signed=True,
)
