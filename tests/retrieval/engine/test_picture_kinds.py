"""Files as microscopes, satellites, scanners, cameras and phones write them."""

import io
import random
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from imagecodecs import png_encode
from PIL import Image, PngImagePlugin

from cbir_common.errors import InputError
from retrieval.engine.picture import decode, inspect
from tests.retrieval.engine.descriptors.pictures import photo
from tests.retrieval.engine.test_picture import difference, saved

RGB = np.array(photo("coffee", (60, 40)))
RGB[0, :2] = [[0], [255]]
GREY = RGB[..., 0]
SHARE, GREY_SHARE = RGB / 255, GREY / 255
NO_DATA, DNG_VERSION, MAX_SAMPLE = 42113, 50706, 281


def tiff(values, dtype, **options):
    tifffile.imwrite(file := io.BytesIO(), np.asarray(values).astype(dtype), **options)
    return file


def shows(file, expected):
    assert inspect(file) == (60, 40)
    assert np.abs(np.asarray(decode(file), int) - np.atleast_3d(expected)).max() <= 1


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        *(("u2", 2**bits - 1) for bits in (8, 10, 12, 14, 16)),
        *[("u4", 2**32 - 1), ("i2", 30000), ("f2", 1), ("f4", 1), ("f4", 0.002), ("f8", 255)],
    ],
)
def test_every_depth_shows_the_photo(dtype, white, compression):
    shows(tiff(GREY_SHARE * white, dtype, compression=compression), GREY)
    shows(tiff(white - GREY_SHARE * white, dtype, compression=compression, photometric="miniswhite"), GREY)
    colour = {"compression": compression, "photometric": "rgb"}
    shows(tiff(SHARE * white, dtype, byteorder=">", **colour), RGB)
    shows(tiff(np.moveaxis(SHARE, 2, 0) * white, dtype, planarconfig="separate", **colour), RGB)


def test_twelve_bits_in_a_png_show_the_photo():
    for expected in (GREY, RGB):
        shows(io.BytesIO(png_encode((expected / 255 * 4095).astype("u2"))), expected)


def test_a_dark_picture_keeps_the_depth_that_its_file_states():
    shows(tiff(GREY * 4.0, "u2", extratags=[(MAX_SAMPLE, "H", 1, 4095)]), GREY // 4)


def test_sixteen_bit_colour_has_the_pixels_that_pillow_gives():
    file = tiff(np.random.default_rng(0).integers(0, 2**16, (40, 60, 3)), "u2", photometric="rgb")
    assert difference(decode(file), Image.open(file)) == 0


@pytest.mark.parametrize(
    ("dtype", "missing", "stated"),
    [
        ("f4", -9999, True),
        ("f4", -9999, False),
        ("f4", -3.4e38, False),
        ("f8", 9999, True),
        ("i2", -32768, True),
    ],
)
def test_missing_values_do_not_set_the_range(dtype, missing, stated):
    heights, expected = GREY + 2000.0, GREY.copy()
    heights[5:9, 5:9], expected[5:9, 5:9] = missing, 255 * (missing > 0)
    shows(tiff(heights, dtype, extratags=[(NO_DATA, "s", 0, str(missing))] * stated), expected)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_of_bands_that_are_not_colours_the_first_is_shown(dtype):
    bands = np.dstack([RGB, RGB[..., 1:]])
    shows(tiff(bands, dtype, photometric="minisblack", planarconfig="contig"), GREY)
    shows(tiff(bands, dtype, photometric="rgb", planarconfig="contig", extrasamples=[0, 0]), RGB)


def test_a_deep_tiff_is_turned_upright_and_laid_over_white():
    alpha = np.ones((40, 60, 1))
    alpha[10:20] = 0
    stored = np.rot90(np.dstack([SHARE, alpha]))
    file = tiff(stored, "f4", photometric="rgb", extrasamples=[2], extratags=[(274, "H", 1, 6)])
    shows(file, np.where(alpha, RGB, 255))


def test_a_tiff_that_cannot_be_shown_is_called_a_tiff():
    with pytest.raises(InputError, match=r"a kind of TIFF that is not read .*complex"):
        inspect(tiff(GREY, "c8"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"tile": (16, 16)}])
def test_a_cut_deep_tiff_is_refused_and_a_damaged_one_never_crashes(options):
    content = tiff(SHARE, "f4", photometric="rgb", **options).getvalue()
    with pytest.raises(InputError, match="truncated"):
        inspect(io.BytesIO(content[:-100]))
    chance = random.Random(0)
    for _ in range(100):
        damaged = bytearray(content)
        damaged[chance.randrange(250)] = chance.randrange(256)
        with suppress(InputError):
            inspect(io.BytesIO(damaged))


def with_preview(photometric, tags=()):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(RGB[::4, ::4], subfiletype=1, subifds=1, extratags=tags)
        patterns = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
        writer.write(GREY.astype("u2"), photometric=photometric, extratags=patterns)
    return file


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        (with_preview("minisblack", [(DNG_VERSION, "B", 4, (1, 4, 0, 0))]), r"RAW file \(DNG\)"),
        (with_preview("cfa"), "RAW file"),
        (with_preview("minisblack"), "small preview"),
        (io.BytesIO(b"II*\0\x10\0\0\0CR\x02\0" + bytes(99)), r"RAW file \(CR2\)"),
        (io.BytesIO(b"\0\0\0\x18ftypcrx " + bytes(99)), r"RAW file \(CR3\)"),
        (io.BytesIO(b"FUJIFILMCCD-RAW 0201" + bytes(99)), r"RAW file \(RAF\)"),
    ],
)
def test_a_raw_file_is_refused_as_such(file, reason):
    with pytest.raises(InputError, match=reason):
        inspect(file)


def test_a_raw_file_that_a_collection_already_holds_keeps_its_preview():
    assert decode(with_preview("cfa")).size == (15, 10)


def test_a_png_may_carry_megabytes_of_metadata(monkeypatch):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=True)
    shows(file := saved(Image.fromarray(RGB), "PNG", pnginfo=text, icc_profile=bytes(3_000_000)), RGB)
    monkeypatch.setattr(PngImagePlugin, "MAX_TEXT_CHUNK", 1000)
    with pytest.raises(InputError, match="metadata is past the limit"):
        inspect(file)


STILL = b"\0\0\x01\n\x0e\0\0\0Image_UTC_Data1600000000000SEFH" + bytes(20) + b"SEFT"
VIDEO = b"\0\0\0\x18ftypmp42" + random.Random(0).randbytes(200_000) + b"\xff\xd9" + STILL


@pytest.mark.parametrize("trailer", [b"", STILL, VIDEO, bytes(5000)], ids=["none", "still", "video", "zeros"])
@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"restart_marker_rows": 1}])
def test_a_panorama_needs_all_its_pixels_but_no_end_marker(trailer, options):
    whole = saved(photo("coffee"), "JPEG", quality=95, **options)
    content = whole.getvalue()
    assert inspect(file := io.BytesIO(content[:-2] + trailer)) == (192, 128)
    assert difference(decode(file), decode(whole)) == 0
    for share in (0.5, 0.9):
        with pytest.raises(InputError, match="truncated"):
            inspect(io.BytesIO(content[: int(len(content) * share)] + trailer))
