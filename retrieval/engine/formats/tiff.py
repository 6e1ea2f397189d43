"""TIFF files whose samples are not plain bytes, which Pillow misreads or does not know."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT, TiffFile, TiffFrame, TiffPage

from cbir_common.errors import InputError
from retrieval.engine.formats import depth, raw

MAX_SAMPLE_BYTES = 3 << 30
MODES: dict[int, str] = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.PALETTE: "P",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
}
ALPHAS = {EXTRASAMPLE.ASSOCALPHA: "a", EXTRASAMPLE.UNASSALPHA: "A"}
SENSOR_DATA: tuple[int, ...] = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)

# It logs each odd tag, and broken metadata is ignored here.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


@contextmanager
def first_page(file: BinaryIO) -> Iterator[TiffPage | None]:
    """None if its tags are broken. Pillow forgives more of that."""
    file.seek(0)
    with ExitStack() as stack:
        try:
            page = stack.enter_context(TiffFile(file, name="picture")).pages.first
        except Exception:  # whatever its arithmetic on the tags runs into
            page = None
        yield page


def refuse_preview(page: TiffPage) -> None:
    """Most raw formats are TIFF files that begin with a small copy of the photo."""
    beneath = _described(page.pages or ())
    if page.is_dng or any(one.photometric in SENSOR_DATA for one in (page, *beneath)):
        raise raw.refusal("DNG" if page.is_dng else "")
    following = _described(page.parent.pages[1:2]) if page.is_reduced else []
    if page.is_reduced and any(other.imagewidth > page.imagewidth for other in (*beneath, *following)):
        raise InputError("a TIFF that begins with a small preview of its picture: save it without one")


def _described(pages: Iterable[TiffPage | TiffFrame]) -> list[TiffPage]:
    return [page.keyframe for page in pages if page.keyframe is not None]


def is_deep(page: TiffPage) -> bool:
    return page.bitspersample not in (1, 2, 4, 8) or page.sampleformat != SAMPLEFORMAT.UINT


def read(page: TiffPage) -> Image.Image:
    """In 8 bits, with its colour profile and orientation. Of bands that are not colours, the first."""
    mode = MODES.get(page.photometric)
    if not mode or page.dtype is None or page.dtype.kind == "c" or page.samplesperpixel < len(mode):
        raise InputError(f"a kind of TIFF that is not read ({_kind(page)}): save it as RGB or grey")
    samples = _samples(page)
    colour = samples[..., 0] if len(mode) == 1 else samples[..., : len(mode)]
    if mode == "P":
        mode, shown = "RGB", depth.from_bits(np.asarray(page.colormap).T[colour], 16)
    else:
        shown = _eight_bit(page, colour)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        shown = 255 - shown
    # Older writers add an alpha band to RGB without naming it.
    extra = page.extrasamples or ([EXTRASAMPLE.UNASSALPHA] if (mode, samples.shape[2]) == ("RGB", 4) else [])
    if extra and extra[0] in ALPHAS and page.photometric != PHOTOMETRIC.PALETTE and mode != "CMYK":
        shown = np.dstack([shown, _opacity(page, samples[..., len(mode) : len(mode) + 1])])
        mode += ALPHAS[EXTRASAMPLE(extra[0])]
    image = Image.frombytes(mode, (page.imagewidth, page.imagelength), shown.tobytes())
    image = image.convert(mode.upper()) if mode.endswith("a") else image
    image.info["icc_profile"] = page.tags.valueof("InterColorProfile")
    image.getexif()[ExifTags.Base.Orientation] = page.tags.valueof("Orientation", 1)
    return image


def _kind(page: TiffPage) -> str:
    colours = getattr(page.photometric, "name", "unknown colours")
    return f"{colours}, {page.samplesperpixel} × {page.bitspersample}-bit {page.dtype or 'samples'}"


def _samples(page: TiffPage) -> NDArray:
    """(height, width, bands)"""
    if page.nbytes > MAX_SAMPLE_BYTES:
        raise InputError(f"its bands unpack to more than the limit of {MAX_SAMPLE_BYTES >> 30} GB")
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if not page.is_contiguous and max(ends) > page.parent.filehandle.size:
        raise InputError("the image is truncated: its end is missing")
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    return np.moveaxis(planes[..., 0], 0, -1) if len(planes) > 1 else planes[0]


def _eight_bit(page: TiffPage, values: NDArray) -> NDArray[np.uint8]:
    no_data = None
    with suppress(ValueError):
        no_data = float(str(page.tags.valueof("GDAL_NODATA", "")))
    if values.dtype.kind not in "bu" or page.bitspersample > 16:
        return depth.from_range(values, no_data)
    if page.bitspersample < 16:
        return depth.from_bits(values, page.bitspersample)
    stated = np.max(page.tags.valueof("MaxSampleValue", 0))
    known = True if no_data is None else values != no_data
    peak = max(values.max(where=known, initial=0), stated if stated < 2**16 - 1 else 0)
    # No ink is white paper, however little ink the rest has.
    return depth.from_bits(
        values, 16 if page.photometric == PHOTOMETRIC.SEPARATED else depth.sensor_bits(peak)
    )


def _opacity(page: TiffPage, alpha: NDArray) -> NDArray[np.uint8]:
    if alpha.dtype.kind in "bu" and page.bitspersample <= 16:
        return _eight_bit(page, alpha)
    alpha = np.nan_to_num(alpha.astype(np.float64), posinf=1).clip(0)
    return np.rint(alpha * (255 / max(1, alpha.max()))).astype(np.uint8)
