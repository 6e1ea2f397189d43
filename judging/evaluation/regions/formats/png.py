"""Semantic masks: a PNG per image whose pixels are class numbers. 0 is background and 255 is void."""

import colorsys
import io
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cbir_common.errors import InputError
from judging.evaluation.regions import masks
from judging.evaluation.regions.data import Catalogue, Dataset, Flags, Picture, Region, Regions, Rle
from judging.evaluation.regions.formats import lists, names
from judging.evaluation.regions.formats.files import Files, naming, with_suffix
from judging.evaluation.regions.formats.lists import BACKGROUND, Colour
from judging.evaluation.regions.formats.reading import Reading

VOID = 255
VOID_COLOUR = (224, 224, 192)
NAMES_OF_ZERO = {BACKGROUND, "bg", "unlabeled", "unlabelled", "void", "none"}
_PLACES = (1_000_000, 1000, 1)
MAX_PIXELS = 300_000_000
# A class in more pieces than this is a texture, and stays one region.
MAX_PIECES = 1000


def read(files: Files, against: Catalogue | None, scored: bool, reading: Reading) -> Dataset:
    """Each connected piece of a class becomes a region, and an image's void one difficult region."""
    listed = [name for name in lists.class_list(files) or [] if name != "__ignore__"]
    if listed and listed[0].strip("_").lower() in NAMES_OF_ZERO:
        listed = listed[1:]
    known = [each.name for each in against.classes] if against else []
    classes = names.categories(reading.class_names(listed, known, 1))
    numbers = _colour_numbers(files, listed)
    images: list[Picture] = []
    rows: list[Region] = []
    pngs = sorted(class_masks(files).items())
    # White is a class or void for the whole set: among masks of class numbers, one may be all void.
    two_tone = all(_is_two_tone(_pixels(name, data, numbers)[0]) for name, data in pngs)
    for name, data in pngs:
        values, palette = _pixels(name, data, numbers)
        with naming(name):
            if two_tone and not palette and values.max() == VOID:
                if len(classes) > 1:
                    raise InputError(
                        f"it is black and white: add a {lists.CLASS_LIST} that names the one class in white"
                    )
                values = values // VOID
            if scored:
                values[values == VOID] = 0
            picture = Picture(names.stem(name), names.stem(name), *values.shape[::-1])
            for value in np.flatnonzero(np.bincount(values.ravel()))[int(not values.all()) :].tolist():
                void = value == VOID
                if classes and not void and value > len(classes):
                    raise InputError(f"unknown class {value}: pixel values run from 1 to {len(classes)}")
                for mask in _pieces(values == value, picture, split=not void):
                    category = 0 if void else value - 1
                    rows.append(
                        Region(len(images), category, *masks.extent(mask, picture), mask, difficult=void)
                    )
        images.append(picture)
    count = max((row.category for row in rows), default=0) + 1
    classes = classes or names.categories(map(str, range(1, count + 1)))
    return Dataset(Catalogue(images, classes), Regions.of(rows))


def class_masks(files: Files) -> Files:
    """A VOC or CVAT export also holds the pictures, and masks that number the objects."""
    pngs = with_suffix(files, ".png")
    return {name: data for name, data in pngs.items() if "SegmentationClass" in name.split("/")} or pngs


def _colour_numbers(files: Files, listed: list[str]) -> dict[Colour, int]:
    """The class number of each colour in a label map."""
    numbers: dict[Colour, int] = {}
    for label, colour in lists.colours(files).items():
        if colour in numbers:
            raise InputError(f"{lists.LABEL_MAP} gives {label} the colour of another class")
        if colour:
            numbers[colour] = listed.index(label) + 1 if label in listed else 0
    return numbers and {(0, 0, 0): 0, VOID_COLOUR: VOID} | numbers


def _is_two_tone(values: NDArray[np.uint8]) -> bool:
    return bool(values.max() <= 1 or np.isin(values, (0, VOID)).all())


def _pixels(name: str, data: bytes, numbers: dict[Colour, int]) -> tuple[NDArray[np.uint8], bool]:
    with naming(name, OSError, SyntaxError, Image.DecompressionBombError):
        return _decoded(data, numbers)


def _decoded(data: bytes, numbers: dict[Colour, int]) -> tuple[NDArray[np.uint8], bool]:
    """The pixels' numbers, and whether they point into a palette."""
    with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
        if image.width * image.height > MAX_PIXELS:
            raise InputError(f"a mask is limited to {MAX_PIXELS:,} pixels")
        if numbers and image.mode in ("RGB", "RGBA"):
            return _by_colour(np.asarray(image), numbers), True
        palette = image.mode == "P"
        values = np.asarray(image.convert("L") if image.mode in ("1", "LA") else image)
    if values.ndim == 3:
        if (values[..., :3] != values[..., :1]).any():
            raise InputError(
                f"it is a colour mask: add the {lists.LABEL_MAP} that names its colours, "
                "or save the class numbers as a grey or palette PNG"
            )
        values = values[..., 0]
    if values.max() > VOID:
        raise InputError(f"it holds the value {values.max()}, and class numbers end at {VOID - 1}")
    return values.astype(np.uint8), palette


def _by_colour(pixels: NDArray[np.uint8], numbers: dict[Colour, int]) -> NDArray[np.uint8]:
    if len(numbers) > VOID:
        raise InputError(f"a PNG holds at most {VOID - 1} classes")
    codes = pixels[..., :3] @ np.array(_PLACES, np.int32)
    values = np.full(codes.shape, -1, np.int16)
    for colour, value in numbers.items():
        values[codes == np.dot(colour, _PLACES)] = value
    if values.min() < 0:
        red, green, blue = pixels[values < 0][0, :3].tolist()
        raise InputError(f"its colour {red},{green},{blue} is not in {lists.LABEL_MAP}")
    return values.astype(np.uint8)


def _pieces(pixels: Flags, picture: Picture, split: bool) -> Iterator[Rle]:
    from scipy import ndimage

    pieces, count = ndimage.label(pixels, np.ones((3, 3)))
    if not split or count > MAX_PIECES:
        yield masks.encode(pixels, 0, 0, picture)
        return
    for number, (rows, columns) in enumerate(ndimage.find_objects(pieces), 1):
        yield masks.encode(pieces[rows, columns] == number, columns.start, rows.start, picture)


def write(dataset: Dataset, scored: bool) -> Files:
    """Where regions overlap, void is on top, then the more confident, then the smaller."""
    catalogue, by_image = dataset.catalogue, dataset.regions.by_image()
    if len(catalogue.classes) >= VOID:
        raise InputError(f"a PNG holds at most {VOID - 1} classes")
    hues = (colorsys.hsv_to_rgb(number * 0.618, 0.7, 230) for number in range(VOID - 1))
    palette = [0, 0, 0, *(round(channel) for hue in hues for channel in hue), 255, 255, 255]
    files = lists.write_class_list([BACKGROUND, *(category.name for category in catalogue.classes)])
    for position, name in enumerate(names.file_names(catalogue.images, ".png")):
        picture = catalogue.images[position]
        values = np.zeros((picture.height, picture.width), np.uint8)
        for region in sorted(by_image.get(position, []), key=lambda r: (r.difficult, r.score, -r.area)):
            pixels, left, top = masks.cropped(masks.run_lengths(region.mask, region.box, picture))
            window = values[top : top + pixels.shape[0], left : left + pixels.shape[1]]
            window[pixels] = VOID if region.difficult else region.category + 1
        image, output = Image.fromarray(values), io.BytesIO()
        image.putpalette(palette)
        image.save(output, "PNG", compress_level=3)
        files[name] = output.getvalue()
    return files
