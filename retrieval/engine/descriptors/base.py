"""What a descriptor is: features taken from each picture, then encoded with what was fitted to them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Features = NDArray[Any]
"""One picture's features: a vector, or one row per keypoint."""

Fitted = Mapping[str, NDArray[Any]]
"""What was learned from a collection, such as a mean, a projection or a vocabulary."""

Layout = Literal["dense", "sparse", "binary"]


@dataclass(frozen=True)
class Extractor:
    """The costly step. It needs no collection, so its output is stored once and shared by descriptors."""

    name: str
    version: int
    side: int
    """`extract` is handed upright RGB pictures whose longer edge is at most this."""
    extract: Callable[[Sequence[Image.Image]], Sequence[Features]]
    queue: Literal["bulk", "neural"] = "bulk"


@dataclass(frozen=True)
class Descriptor:
    name: str
    summary: str
    version: int
    extractor: Extractor
    fit: Callable[[Sequence[Features]], Fitted]
    """Learns from a sample of the collection, which may be a single picture."""
    encode: Callable[[Sequence[Features], Fitted], Any]
    """One row per picture: unit float32 rows (dense), unit rows of a CSR array (sparse) or packed bits
    (binary). Similarity is the inner product, or 1 − 2 × the share of differing bits."""
    layout: Layout = "dense"
    parameters: Mapping[str, int | float | str] = field(default_factory=dict)
    encode_text: Callable[[Sequence[str], Fitted], NDArray[np.float32]] | None = None
    missing: Callable[[], str | None] = lambda: None
    """How to install what the descriptor needs, or None when it can run."""
    signed: bool = False
    """Whether a distance would meet negative values, so that those made for histograms cannot be used."""
