"""The one place where bytes become a picture."""

from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageOps

from retrieval.errors import InputError

MAX_PIXELS = 300_000_000
MAX_BYTES = 1 << 30

Source = Path | BinaryIO


def inspect(source: Source) -> tuple[int, int]:
    """Prove that the whole file decodes, as cheaply as possible, and return its upright width and height."""
    return decode(source).size


def decode(source: Source, side: int | None = None) -> Image.Image:
    """The upright sRGB picture, scaled down so that its longer edge is at most `side`."""
    try:
        with Image.open(source) as image:
            if side:
                image.thumbnail((side, side))
            return ImageOps.exif_transpose(image).convert("RGB")
    except OSError as error:
        raise InputError(f"not a readable image: {error}") from error
