"""The one place where bytes become a picture: upright, 8-bit sRGB, opaque and without metadata."""

import io
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from retrieval.errors import InputError

MAX_PIXELS = 300_000_000
MAX_BYTES = 1 << 30
TOO_MANY_PIXELS = f"the image has more than the limit of {MAX_PIXELS // 10**6} megapixels"
FORMAT_NAMES = "JPEG, PNG, GIF, WebP, TIFF, BMP, AVIF or HEIC"

# Pillow's own limit would refuse a 200 MP phone photo.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS

Source = Path | BinaryIO

JPEG_END = b"\xff\xd9"
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
DAMAGE = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, TypeError, IndexError, struct.error)
"""What Pillow's and libheif's readers raise on a broken file."""


def inspect(source: Source) -> tuple[int, int]:
    """Prove that the whole file decodes, as cheaply as possible, and return its upright width and height."""
    with opened(source) as image:
        width, height = image.size
        image.draft("L", (1, 1))
        image.load()
        return (height, width) if _orientation(image) >= 5 else (width, height)


def decode(source: Source, side: int | None = None) -> Image.Image:
    """The upright sRGB picture, scaled down so that its longer edge is at most `side`."""
    with opened(source) as image:
        size = _within(image.size, side)
        drafted = image.draft(None, size)
        image.load()
        picture = _opaque(_eight_bit(image))
        if picture.size != size:
            picture = _resized(picture, size, drafted[1] if drafted else None)
        picture = _srgb(picture, image.info.get("icc_profile"))
        turn = TURNS.get(_orientation(image))
        picture = picture.copy() if turn is None else picture.transpose(turn)
    picture.info = {}
    return picture


def shrink(picture: Image.Image, side: int) -> Image.Image:
    """A decoded picture with its longer edge at most `side`: itself, if it is small enough."""
    size = _within(picture.size, side)
    return picture if size == picture.size else _resized(picture, size)


def _within(size: tuple[int, int], side: int | None) -> tuple[int, int]:
    scale = min(1, side / max(size)) if side else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _resized(
    picture: Image.Image, size: tuple[int, int], box: tuple[float, float, float, float] | None = None
) -> Image.Image:
    # Hamming is about as sharp as JPEG's scaled decoding, so texture hardly depends on the file format.
    return picture.resize(size, Image.Resampling.HAMMING, box, reducing_gap=2)


@contextmanager
def opened(source: Source) -> Iterator[Image.Image]:
    """The file's first frame, within the limits and not yet decoded. Errors come out as InputError."""
    with ExitStack() as stack:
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
            image = stack.enter_context(_identify(file))
            if image.width * image.height > MAX_PIXELS:
                raise InputError(TOO_MANY_PIXELS)
            # An interrupted download can be full of zeros, which libjpeg would paint as if they were data.
            if image.format in ("JPEG", "MPO") and file.read().rfind(JPEG_END) < 0:
                raise InputError("the image is truncated: its end is missing")
            yield image
        except InputError:
            raise
        except Image.DecompressionBombError as error:
            raise InputError(TOO_MANY_PIXELS) from error
        except UnidentifiedImageError as error:
            raise InputError(f"not a {FORMAT_NAMES} image, or damaged or truncated") from error
        except DAMAGE as error:
            raise InputError(f"the image is damaged or truncated: {str(error).strip()}") from error


def _identify(file: BinaryIO) -> Image.Image:
    # Trying the rarer formats loads every Pillow plugin and libheif, which most collections never need.
    with suppress(UnidentifiedImageError):
        return Image.open(file, formats=["JPEG", "PNG", "GIF", "BMP"])
    _register_heif()
    return Image.open(file, formats=["WEBP", "TIFF", "AVIF", "HEIF"])


@cache
def _register_heif() -> None:
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _orientation(image: Image.Image) -> int:
    """The turn still to be made after loading, which has already turned a TIFF or HEIC."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except DAMAGE:
        return 1
    return int(orientation) if orientation in TURNS else 1


def _eight_bit(image: Image.Image) -> Image.Image:
    if not image.mode.startswith(("I", "F")):
        return image
    import numpy as np

    values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    if image.mode.startswith("I;16"):
        bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
        black, white = 0, 2**bits - 1
    else:
        # Signed and floating-point samples have no agreed white: use 0 to 1, widened to what is there.
        black, white = min(0, values.min()), max(1, values.max())
    if "transparency" in image.info:
        values[values == image.info["transparency"]] = white
    values -= black
    values *= 255 / (white - black)
    return Image.fromarray(np.rint(values, out=values).astype(np.uint8))


def _opaque(image: Image.Image) -> Image.Image:
    """In mode L, RGB or CMYK, which scale well and which colour profiles describe."""
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode)
    layer = image.convert(f"{mode}A")
    paper = Image.new(mode, image.size, "white")
    paper.paste(layer, mask=layer)
    return paper


def _srgb(picture: Image.Image, profile: object) -> Image.Image:
    if isinstance(profile, bytes) and (transform := _transform(profile, picture.mode)):
        return transform.apply(picture)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is broken or made for another mode, which browsers ignore too."""
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
