"""Objects in a picture, by DETR (Carion et al., 2020) or another of transformers' detectors."""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from retrieval.engine.descriptors import neural

NETWORK = neural.Network("detector", "facebook/detr-resnet-50", head="AutoModelForObjectDetection")
# DETR scales a picture's longer edge down to this, so decoding more is waste.
SIDE = 1333


class Found(NamedTuple):
    label: str
    score: float
    corners: list[float]


@cache
def labels() -> list[str]:
    return [label for label in NETWORK.model.config.id2label.values() if label != "N/A"]


def detect(picture: Image.Image, size: tuple[int, int], least_score: float) -> list[Found]:
    """Corners are left, top, right and bottom in a picture of `size`, which may be larger than this copy."""
    model, processor = NETWORK.model, NETWORK.processor
    import torch

    with torch.inference_mode():
        output = model(**processor(images=picture, return_tensors="pt").to(model.device))
    (found,) = processor.post_process_object_detection(
        output, threshold=least_score, target_sizes=[size[::-1]]
    )
    corners = np.clip(found["boxes"].tolist() or np.empty((0, 4)), 0, size * 2).round(2).tolist()
    names = [model.config.id2label[label] for label in found["labels"].tolist()]
    return list(map(Found, names, found["scores"].tolist(), corners))
