"""PASCAL VOC: one XML file of truth per image, and detections as lines of text."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from cbir_common.errors import InputError
from judging.evaluation.regions.data import (
    Box,
    Catalogue,
    Category,
    Dataset,
    Picture,
    Region,
    Regions,
    corners,
    from_corners,
)
from judging.evaluation.regions.formats import lists, names
from judging.evaluation.regions.formats.files import Files, lines, naming, number, with_suffix, written
from judging.evaluation.regions.formats.reading import Reading

CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}
# What to take from the four corners, for each way of counting them.
OFFSETS = {"0": (0, 0, 0, 0), "1": (1, 1, 0, 0), "shifted": (1, 1, 1, 1)}
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""")


def read_truth(files: Files, reading: Reading) -> Dataset:
    images: list[Picture] = []
    objects, writers = [], set()
    for name, data in sorted(with_suffix(files, ".xml").items()):
        with naming(name, ParseError, DefusedXmlException, LookupError, ValueError):
            # Expat cannot decode the encodings of East Asia by itself.
            declared = _DECLARED.match(data := data.lstrip())
            root = fromstring(data.decode(declared[1].decode()) if declared else data)
            for element in root.iter():
                element.tag = element.tag.rpartition("}")[2].lower()
            if root.tag != "annotation":
                raise InputError(f"a VOC file starts with <annotation>, not <{root.tag}>")
            for count, element in enumerate(root.findall("object"), 1):
                with naming(f"object {count}"):
                    objects.append((len(images), *_object(element)))
            images.append(_picture(name, root))
            writers.add(_writer(root))

    counting = _counting(writers - {""}, [box for _, _, box, _ in objects], files, reading)
    listed = lists.class_list(files) or []
    spelled: dict[str, str] = {}
    for label in listed + sorted({label for _, label, _, _ in objects}):
        spelled.setdefault(names.class_key(label), label)
    # Without a list, the files give their classes no numbers that detections could refer to.
    numbered = listed or len(spelled) == 1
    labels = spelled.values()
    classes = names.categories(labels) if numbered else [Category(n, n) for n in labels]
    finder = names.Finder(classes, "class")
    rows = (
        _region(image, finder.by_name(label), box, counting)._replace(difficult=difficult)
        for image, label, box, difficult in objects
    )
    return Dataset(Catalogue(images, classes, one_based=counting == "1"), Regions.of(rows))


def _writer(root: Element) -> str:
    """How the tool that wrote a file counts corners, if the file shows which one it was."""
    source = " ".join(root.findtext(f"source/{tag}", "") for tag in ("database", "annotation")).lower()
    if "voc" in source:
        return "1"
    if "roboflow" in source:
        # Its library `supervision` names the same source, but counts as VOC does and writes no <occluded>.
        return (
            "" if root.find("object") is None else "1" if root.find("object/occluded") is None else "shifted"
        )
    return "0" if "unknown" in source or "mydatabase" in source else ""


def _counting(writers: set[str], boxes: Sequence[Box], files: Files, reading: Reading) -> str:
    if len(writers) == 1:
        return reading.decide("corners", min(writers), "The files' <source> shows which tool wrote them.")
    if any(min(box) < 1 or not all(corner.is_integer() for corner in box) for box in boxes):
        return reading.decide(
            "corners", "0", "Some corners are 0 or fractions, so they are no pixel numbers."
        )
    if lists.colours(files):
        return reading.decide("corners", "0", "CVAT's label map is among the files.")
    return reading.decide("corners", "1", "The files do not show which tool wrote them.")


def _region(image: int, category: int, stated: Box, counting: str) -> Region:
    box = from_corners(*(corner - offset for corner, offset in zip(stated, OFFSETS[counting], strict=True)))
    return Region(image, category, box, box[2] * box[3])


def _picture(name: str, root: Element) -> Picture:
    """Named after the XML file, because <filename> goes stale when files are renamed."""
    stated = root.findtext("filename", "").strip().replace("\\", "/").rpartition("/")[2]
    key = names.stem(name)
    extension = (
        stated.removeprefix(names.stem(stated)) if names.stem(stated) == key.rpartition("/")[2] else ""
    )
    width, height = (int(number(root.findtext(f"size/{side}") or "0", side)) for side in ("width", "height"))
    return Picture(key, key + extension, width, height)


def _object(element: Element) -> tuple[str, Box, bool]:
    label = element.findtext("name", "").strip()
    if not label:
        raise InputError("it has no <name>")
    flag = element.findtext("difficult", "").strip().lower()
    if flag not in _FLAGS:
        raise InputError(f"<difficult> must be 0 or 1, not {flag!r}")
    return label, _corners([element.findtext(f"bndbox/{corner}") for corner in CORNERS]), _FLAGS[flag]


def _corners(words: list[str | None] | list[str]) -> Box:
    left, top, right, bottom = (number(word, corner) for word, corner in zip(words, CORNERS, strict=True))
    if right < left or bottom < top:
        side = "width" if right < left else "height"
        raise InputError(f"the box from ({left:g}, {top:g}) to ({right:g}, {bottom:g}) has a negative {side}")
    return left, top, right, bottom


def read_detections(texts: Files, catalogue: Catalogue, reading: Reading) -> Regions:
    """A file per image of `class score left top right bottom`, or the VOC kit's file per class."""
    images, classes = names.finders(catalogue, reading)
    counting = reading.decide("corners", "01"[catalogue.one_based], "That is how the truth counts.")

    def rows(name: str, data: bytes) -> Iterator[Region]:
        with naming(name):
            image, category = _subject(names.stem(name), images, classes)
        for place, line in lines(name, data):
            with naming(place):
                words = line.rsplit(maxsplit=5)
                if len(words) != 6:
                    raise InputError("expected `class score left top right bottom`, separated by spaces")
                yield _region(
                    images.by_name(words[0]) if image is None else image,
                    classes.by_name(words[0]) if category is None else category,
                    _corners(words[2:]),
                    counting,
                )._replace(score=number(words[1], "the score"))

    return Regions.of(row for name, data in texts.items() for row in rows(name, data))


def _subject(key: str, images: names.Finder, classes: names.Finder) -> tuple[int | None, int | None]:
    """The image that a file is about or, for a name like `comp4_det_test_cat`, the class."""
    try:
        return images.by_name(key), None
    except names.UnknownName:
        ending = f"_{key.rpartition('/')[2]}"
        found = [label for label in classes.exact if ending.endswith(f"_{label}")]
        if not found:
            raise
        return None, classes.exact[max(found, key=len)]


def write(dataset: Dataset, scored: bool) -> Files:
    """Boxes only. VOC has no crowds, so one is written as difficult."""
    catalogue, by_image = dataset.catalogue, dataset.regions.by_image()
    labels = [category.name for category in catalogue.classes]
    files = lists.write_class_list(labels)
    for position, name in enumerate(names.file_names(catalogue.images, ".txt" if scored else ".xml")):
        regions, picture = by_image.get(position, []), catalogue.images[position]
        counting = "01"[catalogue.one_based]
        files[name] = _text(regions, labels, counting) if scored else _xml(regions, labels, picture, counting)
    return files


def _written(box: Box, counting: str) -> list[str]:
    left, top, right, bottom = (sum(each) for each in zip(corners(box), OFFSETS[counting], strict=True))
    # Pixel numbers cannot describe less than one pixel.
    return [written(corner) for corner in (left, top, max(left, right), max(top, bottom))]


def _text(regions: list[Region], labels: list[str], counting: str) -> bytes:
    return "".join(
        f"{labels[region.category]} {region.score!r} {' '.join(_written(region.box, counting))}\n"
        for region in regions
    ).encode()


def _xml(regions: list[Region], labels: list[str], picture: Picture, counting: str) -> bytes:
    def add(parent: Element, **children: object) -> None:
        for tag, text in children.items():
            SubElement(parent, tag).text = str(text)

    root = Element("annotation")
    folder, _, file_name = picture.name.rpartition("/")
    add(root, folder=folder, filename=file_name)
    add(SubElement(root, "source"), database="PASCAL VOC" if counting == "1" else "Unknown")
    add(SubElement(root, "size"), width=picture.width, height=picture.height, depth=3)
    add(root, segmented=0)
    for region in regions:
        element = SubElement(root, "object")
        left, top, right, bottom = corners(region.box)
        add(
            element,
            name=labels[region.category],
            pose="Unspecified",
            truncated=int(min(left, top, picture.width - right, picture.height - bottom) <= 0),
            difficult=int(region.difficult or region.crowd),
        )
        add(SubElement(element, "bndbox"), **dict(zip(CORNERS, _written(region.box, counting), strict=True)))
    indent(root)
    return tostring(root, "utf-8")
