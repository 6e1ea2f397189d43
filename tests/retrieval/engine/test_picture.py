import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from cbir_common.errors import InputError
from retrieval.engine import picture
from retrieval.engine.formats import frames
from retrieval.engine.picture import decode, inspect, shrink
from tests.requirements import real_data
from tests.retrieval.engine.descriptors.pictures import photo

FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP", "AVIF"]


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file


def sample(name, side=None):
    return decode(real_data("formats") / name, side)


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def test_every_sample_file_becomes_plain_rgb_of_the_inspected_size():
    files = [file for file in real_data("formats").glob("*/*") if not file.name.startswith("LICENSE")]
    assert len(files) > 40
    for file in files:
        whole = decode(file)
        assert (whole.mode, whole.size, whole.info, dict(whole.getexif())) == ("RGB", inspect(file), {}, {})
        assert difference(decode(file, 100), shrink(whole, 100)) < 3, file


@pytest.mark.parametrize(
    ("name", "twin", "tolerance"),
    [
        *((f"exif-orientation/Landscape_{n}.jpg", "exif-orientation/Landscape_1.jpg", 2) for n in range(9)),
        *((f"pillow/hopper.{end}", "pillow/hopper.png", 8) for end in ("bmp", "gif", "jpg", "tif", "webp")),
        ("pillow/hopper_orientation_6.webp", "pillow/hopper.png", 8),
        ("avif/fox.profile0.10bpc.yuv420.avif", "avif/fox.jpg", 5),
    ],
)
def test_one_photo_looks_the_same_in_every_file(name, twin, tolerance):
    assert difference(sample(name, 128), sample(twin, 128)) < tolerance


@pytest.mark.parametrize(
    ("name", "place", "colour"),
    [
        ("heif/RGB_10__128x128.heif", (0, 0), (0, 0, 255)),
        ("heif/RGB_10__128x128.heif", (127, 127), (255, 255, 0)),
        ("pillow/pil_sample_cmyk.jpg", (2, 2), (255, 0, 0)),
        ("pillow/multipage.tiff", (5, 5), (0, 128, 0)),
        ("pillow/transparent.webp", (0, 0), (255, 255, 255)),
        ("pillow/16bit.cropped.tif", (0, 0), (120, 120, 120)),
    ],
)
def test_sample_files_have_their_known_colours(name, place, colour):
    assert sample(name).getpixel(place) == pytest.approx(colour, abs=35 if "cmyk" in name else 6)


def test_the_png_suite_agrees_with_libpng_over_white():
    import cv2

    for file in real_data("formats").glob("pngsuite/*.png"):
        stored = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
        values = np.atleast_3d(stored / np.iinfo(stored.dtype).max)
        alpha = values[..., 3:] if values.shape[2] == 4 else 1
        expected = 255 * (values[..., :3][..., ::-1] * alpha + 1 - alpha)
        assert np.abs(np.asarray(decode(file)) - expected).max() < 2.5, file


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_orientation_is_applied_once_in_every_format(format, orientation, tmp_path):
    upright = photo("coffee", (60, 40))
    undo = picture.TURNS[{6: 8, 8: 6}.get(orientation, orientation)]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    upright.transpose(undo).save(tmp_path / "file", format, exif=exif)
    assert inspect(tmp_path / "file") == (60, 40)
    assert difference(decode(tmp_path / "file"), upright) < 8
    assert decode(tmp_path / "file", 30).size == (30, 20)


def test_a_colour_profile_is_converted_to_srgb():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    file = saved(Image.new("RGB", (4, 4), (200, 90, 10)), "PNG", icc_profile=swapped)
    assert decode(file).getpixel((0, 0)) == pytest.approx((10, 90, 200), abs=2)


def test_broken_metadata_does_not_lose_the_picture():
    for format in ("JPEG", "PNG", "WEBP"):
        file = saved(photo("coffee"), format, icc_profile=b"no profile", exif=b"Exif\0\0no directory")
        assert difference(decode(file), photo("coffee")) < 6


def test_a_lab_tiff_has_its_colours():
    assert difference(decode(saved(photo("coffee").convert("LAB"), "TIFF")), photo("coffee")) < 2


@pytest.mark.parametrize("mode", ["P", "L", "RGB", "I;16", "1"])
def test_a_transparent_colour_becomes_white(mode):
    file = saved(Image.new(mode, (4, 4)), "PNG", transparency=(0, 0, 0) if mode == "RGB" else 0)
    assert decode(file).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    "values",
    [
        np.array([[0, 13107, 65535]], "<u2"),
        np.array([[0, 13107, 65535]], ">u2"),
        np.array([[0, 0.2, 1]], np.float32),
        np.array([[np.nan, 200, 1000]], np.float32),
        np.array([[-1000, 0, 4000]], np.int32),
    ],
)
def test_deep_samples_are_scaled_and_not_clipped(values):
    assert np.asarray(decode(saved(Image.fromarray(values), "TIFF")))[0, :, 0].tolist() == [0, 51, 255]


def test_a_picture_is_never_enlarged_and_never_vanishes():
    assert decode(saved(Image.new("RGB", (20, 10)), "JPEG"), 100).size == (20, 10)
    assert decode(saved(Image.new("RGB", (5000, 1)), "JPEG"), 100).size == (100, 1)


def files_of_every_format():
    yield from (saved(photo("coffee"), format).getvalue() for format in FORMATS)
    yield saved(photo("coffee"), "JPEG", progressive=True).getvalue()
    yield saved(photo("coffee"), "TIFF", compression="tiff_lzw").getvalue()
    yield (real_data("formats") / "heif/RGB_10__128x128.heif").read_bytes()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("read", [inspect, decode])
def test_a_truncated_file_is_refused(read):
    for content in files_of_every_format():
        for share in (0.01, 0.5, 0.95):
            with pytest.raises(InputError, match="truncated"):
                read(io.BytesIO(content[: int(len(content) * share)]))


def test_a_jpeg_filled_up_with_zeros_is_truncated_but_one_with_a_trailer_is_not():
    content = saved(photo("coffee"), "JPEG", comment=b"\xff\xd9").getvalue()
    assert inspect(io.BytesIO(content + bytes(5000))) == (192, 128)
    with pytest.raises(InputError, match="truncated"):
        inspect(io.BytesIO(content[: len(content) // 2] + bytes(len(content))))


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_that_passes_inspection_also_decodes(monkeypatch):
    monkeypatch.setattr(frames, "MAX_PIXELS", 10**6)
    chance = random.Random(0)
    for content in files_of_every_format():
        for _ in range(25):
            damaged = bytearray(content)
            for _ in range(3):
                damaged[chance.randrange(300)] = chance.randrange(256)
            try:
                size = inspect(io.BytesIO(damaged))
            except InputError:
                continue
            assert decode(io.BytesIO(damaged)).size == size


@pytest.mark.parametrize("format", ["PPM", "ICO", "EPS", "TGA"])
def test_other_formats_are_refused(format):
    with pytest.raises(InputError, match="not a JPEG, PNG"):
        inspect(saved(photo("coffee"), format))


def test_an_empty_or_absent_file_is_named_as_such(tmp_path):
    with pytest.raises(InputError, match="empty"):
        inspect(io.BytesIO())
    with pytest.raises(InputError, match="cannot be read: No such file"):
        inspect(tmp_path / "absent.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("edge", [18_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(edge):
    content = saved(Image.new("L", (1, 1)), "PNG").getvalue()
    header = b"IHDR" + struct.pack(">II", edge, edge) + content[24:29]
    with pytest.raises(InputError, match="300 megapixels"):
        inspect(io.BytesIO(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]))


def test_too_many_bytes_are_refused_unread(tmp_path):
    with open(tmp_path / "sparse.jpg", "wb") as file:
        file.truncate(frames.MAX_BYTES + 1)
    with pytest.raises(InputError, match="1,024 MB"):
        inspect(tmp_path / "sparse.jpg")
