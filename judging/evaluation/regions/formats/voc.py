"""PASCAL VOC: one XML file of truth per image, and detections as lines of text."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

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
from judging.evaluation.regions.formats import names
from judging.evaluation.regions.formats.files import Files, lines, naming, number, with_suffix, written
from retrieval.errors import InputError

CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def read_truth(files: Files) -> Dataset:
    images: list[Picture] = []
    objects = []
    for name, data in sorted(with_suffix(files, ".xml").items()):
        with naming(name, ParseError, DefusedXmlException, LookupError, ValueError):
            root = fromstring(data.lstrip())
            for element in root.iter():
                element.tag = element.tag.rpartition("}")[2].lower()
            if root.tag != "annotation":
                raise InputError(f"a VOC file starts with <annotation>, not <{root.tag}>")
            for count, element in enumerate(root.findall("object"), 1):
                with naming(f"object {count}"):
                    objects.append((len(images), *_object(element)))
            images.append(_picture(name, root))

    listed = names.class_list(files) or []
    spelled: dict[str, str] = {}
    for label in listed + sorted({label for _, label, _, _ in objects}):
        spelled.setdefault(label.casefold(), label)
    # Without a list, the files give their classes no numbers that detections could refer to.
    numbered = listed or len(spelled) == 1
    labels = spelled.values()
    catalogue = Catalogue(images, names.categories(labels) if numbered else [Category(n, n) for n in labels])
    _, classes = names.finders(catalogue)
    rows = (
        Region(image, classes.by_name(label), box, box[2] * box[3], difficult=difficult)
        for image, label, box, difficult in objects
    )
    return Dataset(catalogue, Regions.of(rows))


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
    return label, _box([element.findtext(f"bndbox/{corner}") for corner in CORNERS]), _FLAGS[flag]


def _box(words: list[str | None] | list[str]) -> Box:
    left, top, right, bottom = (number(word, corner) for word, corner in zip(words, CORNERS, strict=True))
    if right < left or bottom < top:
        side = "width" if right < left else "height"
        raise InputError(f"the box from ({left:g}, {top:g}) to ({right:g}, {bottom:g}) has a negative {side}")
    return from_corners(left, top, right, bottom)


def read_detections(texts: Files, catalogue: Catalogue) -> Regions:
    """A file per image of `class score left top right bottom`, or the VOC kit's file per class."""
    images, classes = names.finders(catalogue)

    def rows(name: str, data: bytes) -> Iterator[Region]:
        with naming(name):
            image, category = _subject(names.stem(name), images, classes)
        for place, line in lines(name, data):
            with naming(place):
                words = line.rsplit(maxsplit=5)
                if len(words) != 6:
                    raise InputError("expected `class score left top right bottom`, separated by spaces")
                score, box = number(words[1], "the score"), _box(words[2:])
                yield Region(
                    images.by_name(words[0]) if image is None else image,
                    classes.by_name(words[0]) if category is None else category,
                    box,
                    box[2] * box[3],
                    score=score,
                )

    return Regions.of(row for name, data in texts.items() for row in rows(name, data))


def _subject(key: str, images: names.Finder, classes: names.Finder) -> tuple[int | None, int | None]:
    """The image that a file is about or, for a name like `comp4_det_test_cat`, the class."""
    try:
        return images.by_name(key), None
    except names.UnknownName:
        ending = f"_{key.rpartition('/')[2]}"
        found = [label for label in classes.names if ending.endswith(f"_{label}")]
        if not found:
            raise
        return None, classes.names[max(found, key=len)]


def write(dataset: Dataset, scored: bool) -> Files:
    """Boxes only. VOC has no crowds, so one is written as difficult."""
    catalogue, by_image = dataset.catalogue, dataset.regions.by_image()
    labels = [category.name for category in catalogue.classes]
    files = names.write_class_list(labels)
    for position, name in enumerate(names.file_names(catalogue.images, ".txt" if scored else ".xml")):
        regions = by_image.get(position, [])
        files[name] = _text(regions, labels) if scored else _xml(regions, labels, catalogue.images[position])
    return files


def _text(regions: list[Region], labels: list[str]) -> bytes:
    return "".join(
        f"{labels[region.category]} {region.score!r} {' '.join(map(written, corners(region.box)))}\n"
        for region in regions
    ).encode()


def _xml(regions: list[Region], labels: list[str], picture: Picture) -> bytes:
    def add(parent: Element, **children: object) -> None:
        for tag, text in children.items():
            SubElement(parent, tag).text = str(text)

    root = Element("annotation")
    add(root, filename=picture.name.rpartition("/")[2])
    add(SubElement(root, "size"), width=picture.width, height=picture.height, depth=3)
    for region in regions:
        element = SubElement(root, "object")
        add(element, name=labels[region.category], difficult=int(region.difficult or region.crowd))
        add(
            SubElement(element, "bndbox"),
            **dict(zip(CORNERS, map(written, corners(region.box)), strict=True)),
        )
    indent(root)
    return tostring(root, "utf-8")
