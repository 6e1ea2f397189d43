"""What the neural descriptors share: finding a model on the hub or in a folder, and running it."""

import os
import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from logging import LogRecord
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cbir_common.errors import InputError
from cbir_common.extras import NOT_INSTALLED
from retrieval.engine.descriptors.base import Descriptor, Extractor, Features, Fitted
from retrieval.engine.descriptors.compiled import Compiled
from retrieval.engine.descriptors.projection import unit

SIDE = 384
BATCH = 16


def missing() -> str | None:
    return None if all(map(find_spec, ("torch", "torchvision", "transformers", "timm"))) else NOT_INSTALLED


def _not_of_loss(record: LogRecord) -> bool:
    return "loss_type" not in record.getMessage()


def pooler_output(output: Any) -> Any:
    return output.pooler_output.flatten(1)


@dataclass
class Network:
    name: str
    default: str
    head: str = "AutoModel"
    bfloat16: bool = False  # whether its vectors survive that rounding
    quiet: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self._compiled: Compiled | None = None
        self._compiling = threading.Lock()

    @property
    def variable(self) -> str:
        return f"RELEVUE_{self.name.upper()}_MODEL"

    @property
    def advice(self) -> str:
        return f"Connect to the model hub once, or set {self.variable} to a folder that holds it."

    @property
    def source(self) -> str:
        return os.path.expanduser(os.environ.get(self.variable) or self.default)

    @property
    def stored_name(self) -> str:
        """Features are stored under this name, and those of two models must never meet."""
        return self.name + ("" if self.source == self.default else f"-{zlib.crc32(self.source.encode()):08x}")

    @cached_property
    def processor(self) -> Any:
        return self._load("AutoProcessor")

    @cached_property
    def image_processor(self) -> Any:
        return self._load("AutoImageProcessor")

    @cached_property
    def model(self) -> Any:
        return self.load_model()[0]

    def load_model(self) -> tuple[Any, list[str]]:
        """The model, and the names of the weights that its file lacks."""
        model, report = self._load(self.head, use_safetensors=True, dtype="float32", output_loading_info=True)
        import torch

        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        return model.to(device).eval(), list(report["missing_keys"])

    def _load(self, loader: str, **options: object) -> Any:
        if how := missing():
            raise InputError(how)
        import transformers

        transformers.logging.disable_progress_bar()
        if self.quiet:
            transformers.logging.set_verbosity_error()
        # It warns of default token numbers that SigLIP never uses, and of a loss that nothing here computes.
        transformers.logging.get_logger("transformers.configuration_utils").setLevel("ERROR")
        transformers.logging.get_logger("transformers.modeling_utils").addFilter(_not_of_loss)
        load = partial(getattr(transformers, loader).from_pretrained, trust_remote_code=False)
        # A copy at hand comes first: it needs no network, and cannot change under an existing index.
        with suppress(OSError, ValueError):
            return load(self.source, local_files_only=True, **options)
        try:
            return load(self.source, **options)
        except (OSError, ValueError) as error:
            raise InputError(
                f"The model “{self.source}” could not be loaded. {self.advice} {str(error).splitlines()[0]}"
            ) from error

    def pooled(
        self,
        forward: Callable[..., Any],
        inputs: Mapping[str, Any],
        pool: Callable[[Any], Any] = pooler_output,
    ) -> NDArray[np.float32]:
        import torch

        device = self.model.device
        half = nullcontext() if device.type == "cpu" else torch.autocast(device.type, torch.float16)
        with torch.inference_mode(), half:
            output = forward(**{key: value.to(device) for key, value in inputs.items()})
        return pool(output).float().cpu().numpy()

    def encode_text(self, texts: Sequence[str], fitted: Fitted) -> NDArray[np.float32]:
        positions = self.model.config.text_config.max_position_embeddings
        # SigLIP reads its answer at the last position, so text must be padded as it was in training.
        inputs = self.processor(
            text=list(texts),
            padding="max_length",
            max_length=min(positions, self.processor.tokenizer.model_max_length),
            truncation=True,
            return_tensors="pt",
        )
        return unit(self.pooled(self.model.get_text_features, inputs))

    def pooled_pictures(self, model: Any, pixels: Any) -> NDArray[np.float32]:
        """`model` is the part of the network that sees pictures."""
        # The extra brings OpenVINO only to x86 processors.
        if self.model.device.type != "cpu" or not find_spec("openvino"):
            return self.pooled(model, {"pixel_values": pixels})
        with self._compiling:
            self._compiled = self._compiled or Compiled(self.stored_name, model, pixels, self.bfloat16)
        return self._compiled(pixels)

    def extractor(
        self,
        version: int,
        size: Callable[[Image.Image], tuple[int, int]],
        embed: Callable[[list[Image.Image]], NDArray[np.float32]],
        side: int = SIDE,
    ) -> Extractor:
        """Hands `embed` batches of pictures that `size` gives one shape."""

        def extract(pictures: Sequence[Image.Image]) -> list[Features]:
            groups = defaultdict(list)
            for position, picture in enumerate(pictures):
                groups[size(picture)].append(position)
            features: dict[int, Features] = {}
            for shape, positions in groups.items():
                for first in range(0, len(positions), BATCH):
                    batch = positions[first : first + BATCH]
                    rows = embed([pictures[position].resize(shape) for position in batch])
                    features.update(zip(batch, rows.astype(np.float16), strict=True))
            return [features[position] for position in range(len(pictures))]

        return Extractor(self.stored_name, version, side, extract, queue="neural")


def as_it_is(
    name: str,
    summary: str,
    extractor: Extractor,
    encode_text: Callable[[Sequence[str], Fitted], NDArray[np.float32]] | None,
    parameters: Mapping[str, str],
) -> Descriptor:
    """A network's own vectors. Nothing is fitted: centring on the pictures would move them from the texts."""
    return Descriptor(
        name,
        summary,
        version=1,
        extractor=extractor,
        fit=lambda features: {},
        encode=lambda features, fitted: unit(np.asarray(features, np.float32)),
        parameters=parameters,
        encode_text=encode_text,
        missing=missing,
        signed=True,
    )
