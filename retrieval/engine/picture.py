"""The one place where bytes become a picture: upright, 8-bit sRGB, opaque and without metadata."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from PIL import ExifTags, Image, ImageCms

from cbir_common.errors import InputError
from retrieval.engine import budget
from retrieval.engine.formats.frames import DAMAGE, PictureFile, first_frame, header, reading, refuse_raw

Box = tuple[float, float, float, float]

TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def inspect(source: PictureFile) -> tuple[int, int]:
    """Prove that the whole file decodes, as cheaply as possible, and return its upright width and height."""
    with reading(source) as file:
        # Only here: previews that a collection holds already must still decode.
        refuse_raw(file)
        image = first_frame(file)
        width, height = image.size
        _draft(image, "L", (1, 1))
        image.load()
        return (height, width) if _orientation(image) >= 5 else (width, height)


def decode(source: PictureFile, side: int | None = None) -> Image.Image:
    """The upright sRGB picture, scaled down so that its longer edge is at most `side`."""
    with reading(source) as file:
        image = first_frame(file)
        size = _within(image.size, side)
        box = _draft(image, None, size)
        image.load()
        picture = _opaque(image)
        if picture.size != size:
            picture = _resized(picture, size, box)
        picture = _srgb(picture, image.info.get("icc_profile"))
        turn = TURNS.get(_orientation(image))
        picture = picture.copy() if turn is None else picture.transpose(turn)
    picture.info = {}
    return picture


@contextmanager
def room_for(source: Path, side: int | None = None) -> Iterator[None]:
    """Waits for the memory to decode a picture, and keeps it while the picture is worked on.

    Inside, look again for what was to be made: whoever went first may have made the same.
    """
    with budget.scope():
        try:
            with header(source) as image:
                _draft(image, None, _within(image.size, side))
        except budget.BusyError:
            raise
        except InputError:
            pass  # decoding knows more formats, and says what is wrong
        yield


def _draft(image: Image.Image, mode: str | None, size: tuple[int, int]) -> Box | None:
    """Lets a JPEG be decoded at a fraction of its size, and waits for the memory that decoding then takes."""
    # A progressive one is held whole at any scale, in half of the usual bytes.
    least = image.width * image.height // 2 if "progressive" in image.info else 0
    drafted = image.draft(mode, size)
    budget.take(max(least, image.width * image.height))
    return drafted[1] if drafted else None


def shrink(picture: Image.Image, side: int) -> Image.Image:
    """A decoded picture with its longer edge at most `side`: itself, if it is small enough."""
    size = _within(picture.size, side)
    return picture if size == picture.size else _resized(picture, size)


def _within(size: tuple[int, int], side: int | None) -> tuple[int, int]:
    scale = min(1, side / max(size)) if side else 1
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _resized(picture: Image.Image, size: tuple[int, int], box: Box | None = None) -> Image.Image:
    # Hamming is about as sharp as JPEG's scaled decoding, so texture hardly depends on the file format.
    return picture.resize(size, Image.Resampling.HAMMING, box, reducing_gap=2)


def _orientation(image: Image.Image) -> int:
    """The turn still to be made after loading, which has already turned a plain TIFF or a HEIC."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except DAMAGE:
        return 1
    return int(orientation) if orientation in TURNS else 1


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
