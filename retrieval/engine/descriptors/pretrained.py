"""Any transformers or timm model of pictures, or of pictures and text, as a descriptor."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cbir_common.errors import InputError
from retrieval.engine.descriptors import neural
from retrieval.engine.descriptors.added import Model
from retrieval.engine.descriptors.base import Descriptor
from retrieval.engine.descriptors.projection import unit

PROPORTION = 4
"""A picture up to this many times as long as it is wide reaches the model's preprocessing in full detail."""
UNUSED_WEIGHTS = ("mask_token", "num_batches_tracked")


def _mean(output: Any) -> Any:
    states = output.last_hidden_state
    return states.mean((2, 3)) if states.ndim == 4 else states.mean(1)


POOLINGS: dict[str, Callable[[Any], Any]] = {
    "pooled output": neural.pooler_output,
    "class token": lambda output: output.last_hidden_state[:, 0],
    "mean of patches": _mean,
}


class Copy(neural.Network):
    """A network whose files the site keeps, which no setting replaces."""

    @property
    def source(self) -> str:
        return self.default

    @property
    def advice(self) -> str:
        return "An administrator can add it again under Models."

    # Its report of unused and lacking weights would alarm, and `examine` has judged those.
    quiet = True


def _embed(network: neural.Network, pooling: str, pictures: list[Image.Image]) -> NDArray[np.float32]:
    forward = network.model.get_image_features if _reads_text(network.model) else network.model
    inputs = network.image_processor(images=pictures, return_tensors="pt")
    return unit(network.pooled(forward, inputs, POOLINGS[pooling]))


def _reads_text(model: Any) -> bool:
    return hasattr(model, "get_image_features") and hasattr(model, "get_text_features")


def descriptor(model: Model) -> Descriptor:
    network = Copy(model.stored_name, str(model.folder))
    # Pictures of one size go together, since some preprocessing pads a batch to its largest.
    extractor = network.extractor(
        1, lambda picture: picture.size, lambda some: _embed(network, model.pooling, some), model.side
    )
    also = "; also answers text queries" if model.reads_text else ""
    return neural.as_it_is(
        model.name,
        f"What the picture shows, as seen by the neural network {_called(model)}{also}.",
        extractor,
        network.encode_text if model.reads_text else None,
        {"model": _called(model), "pooling": model.pooling},
    )


def _called(model: Model) -> str:
    """Researchers see this, and a folder's place on the server is not theirs to know."""
    return model.source if model.revision else Path(model.source).name


def examine(folder: Path) -> dict[str, Any]:
    """Tries the model in a folder, and gives the fields of `Model` that this settles."""
    network = Copy(folder.name, str(folder))
    model, untrained = network.load_model()
    reads_text = _reads_text(model)
    if not reads_text and model.main_input_name != "pixel_values":
        raise InputError(f"it is a {model.config.model_type} model, which makes no vector of a picture.")
    if lacking := [key for key in untrained if not any(part in key for part in ("pooler", *UNUSED_WEIGHTS))]:
        raise InputError(f"its file lacks {len(lacking):,} of its weights, such as {min(lacking)}.")
    network.model = model
    pictures = [Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 50).convert("RGB")] * 2
    inputs = network.image_processor(images=pictures, return_tensors="pt")
    pooling = "pooled output" if reads_text else _pooling(model, inputs, untrained)
    rows = _embed(network, pooling, pictures)
    if not rows[0] @ rows[1] > 0.9999:
        raise InputError("it does not give the same vector for the same picture twice.")
    if reads_text and network.encode_text(["a photo"], {}).shape[1] != rows.shape[1]:
        raise InputError("its vectors of texts and of pictures differ in length.")
    side = PROPORTION * min(inputs["pixel_values"].shape[-2:])
    return {"pooling": pooling, "reads_text": reads_text, "side": side, "dimensions": rows.shape[1]}


def _pooling(model: Any, inputs: Any, untrained: Sequence[str]) -> str:
    """A classifier's file often has no pooler, and transformers then fills one with random numbers."""
    import torch

    with torch.inference_mode():
        output = model(**inputs.to(model.device))
    if output.get("pooler_output") is not None and not any("pooler" in key for key in untrained):
        return "pooled output"
    has_token = any(name.endswith("cls_token") for name, _ in model.named_parameters())
    return "class token" if has_token and output.last_hidden_state.ndim == 3 else "mean of patches"
