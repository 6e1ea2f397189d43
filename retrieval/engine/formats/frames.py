"""Opening a picture file of any format, within the limits, and saying why one cannot be opened."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

from PIL import Image, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from cbir_common.errors import InputError
from retrieval.engine import budget
from retrieval.engine.formats import jpeg, raw

MAX_PIXELS = 300_000_000
MAX_BYTES = 1 << 30
MAX_PNG_METADATA = 64 << 20
TOO_MANY_PIXELS = f"the image has more than the limit of {MAX_PIXELS // 10**6} megapixels"
FORMAT_NAMES = "JPEG, PNG, GIF, WebP, TIFF, BMP, AVIF or HEIC"

# Pillow's own limits would refuse a 200 MP phone photo, and a PNG with a printer's profile.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = MAX_PNG_METADATA
# The C library gives a block this large back to the system when it is freed. It would keep smaller ones.
Image.core.set_block_size(64 << 20)

PictureFile = Path | BinaryIO

PNG_16_BITS = re.compile(rb"\x89PNG.{20}\x10", re.DOTALL)
HEAD_BYTES = 32
DEEP_COST = 2
"""How many 8-bit pixels take the memory of one with more bits."""
DAMAGE = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    RuntimeError,
    TypeError,
    LookupError,
    ArithmeticError,
    struct.error,
)
"""What the readers raise on a broken file."""


@contextmanager
def header(source: PictureFile) -> Iterator[Image.Image]:
    """The file as Pillow opens it, for its metadata. Errors come out as InputError."""
    with reading(source) as file:
        yield _identify(file)


@contextmanager
def reading(source: PictureFile) -> Iterator[BinaryIO]:
    with budget.scope(), ExitStack() as stack:
        try:
            file = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
        except OSError as error:
            raise InputError(f"the file cannot be read: {error.strerror}") from error
        try:
            length = file.seek(0, io.SEEK_END)
            if not length:
                raise InputError("the file is empty")
            if length > MAX_BYTES:
                raise InputError(f"the file is larger than the limit of {MAX_BYTES >> 20:,} MB")
            yield file
        except InputError:
            raise
        except Image.DecompressionBombError as error:
            raise InputError(TOO_MANY_PIXELS) from error
        except UnidentifiedImageError as error:
            raise InputError(f"not a {FORMAT_NAMES} image, or damaged or truncated") from error
        except DAMAGE as error:
            if "MAX_TEXT" in str(error):
                raise InputError(f"its metadata is past the limit of {MAX_PNG_METADATA >> 20} MB") from error
            raise InputError(f"the image is damaged or truncated: {str(error).strip()}") from error


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read(HEAD_BYTES)


def _is_tiff(head: bytes) -> bool:
    return head.startswith(tuple(TiffImagePlugin.PREFIXES))


def refuse_raw(file: BinaryIO) -> None:
    raw.refuse_by_signature(head := _head(file))
    if _is_tiff(head):
        from retrieval.engine.formats import tiff

        with tiff.first_page(file) as page:
            if page is not None:
                tiff.refuse_preview(page)


def first_frame(file: BinaryIO) -> Image.Image:
    """Within the limits and in 8 bits. One that has 8 bits in the file is not decoded yet."""
    if _is_tiff(head := _head(file)):
        return _tiff_frame(file)
    image = _identify(file)
    if image.format in ("JPEG", "MPO") and (ended := jpeg.with_end(file, "progressive" in image.info)):
        return _identify(ended)
    return _deep_png(image, file) if PNG_16_BITS.match(head) else image


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(TOO_MANY_PIXELS)


def _tiff_frame(file: BinaryIO) -> Image.Image:
    from retrieval.engine.formats import tiff

    with tiff.first_page(file) as page:
        if page is None or not tiff.is_deep(page):
            try:
                return _identify(file)
            except UnidentifiedImageError:
                if page is None:
                    raise
        _check_size(page.imagewidth, page.imagelength)
        budget.take(DEEP_COST * page.imagewidth * page.imagelength)
        return tiff.read(page)


def _deep_png(image: Image.Image, file: BinaryIO) -> Image.Image:
    import numpy as np

    from retrieval.engine.formats import depth

    budget.take(DEEP_COST * image.width * image.height)
    values = np.asarray(image)
    if image.mode == "I;16":
        clear = values == image.info.pop("transparency", -1)
        shown = depth.from_bits(values, depth.sensor_bits(values.max(where=~clear, initial=0)))
        shown[clear] = 255
    elif not image.has_transparency_data and depth.sensor_bits(int(values.max()) << 8) < 16:
        from imagecodecs import png_decode  # Pillow keeps only the high byte of colours

        file.seek(0)
        values = png_decode(file.read())
        shown = depth.from_bits(values, depth.sensor_bits(values.max()))
    else:
        return image
    scaled = Image.fromarray(shown)
    scaled.info = image.info
    return scaled


def _identify(file: BinaryIO) -> Image.Image:
    # Trying the rarer formats loads every Pillow plugin and libheif, which most collections never need.
    try:
        image = Image.open(file, formats=["JPEG", "PNG", "GIF", "BMP"])
    except UnidentifiedImageError:
        _register_heif()
        image = Image.open(file, formats=["WEBP", "TIFF", "AVIF", "HEIF"])
    _check_size(*image.size)
    return image


@cache
def _register_heif() -> None:
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
