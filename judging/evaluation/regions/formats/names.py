"""Finding the image or class that a file means, and naming the files of an export."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from judging.evaluation.regions.data import Catalogue, Category, Picture
from judging.evaluation.regions.formats.files import Files, lines, naming, suffix
from retrieval.errors import InputError

CLASS_LIST = "classes.txt"
_CLASS_LISTS = {CLASS_LIST, "labels.txt", "class_names.txt", "_darknet.labels"}
PICTURE_SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".gif",
    ".webp",
    ".tif",
    ".tiff",
    ".heic",
    ".avif",
}


class UnknownName(InputError):
    pass


def stem(name: str) -> str:
    """Without its extension, but with its folders."""
    return name.removesuffix(PurePosixPath(name).suffix)


def _tails(name: str) -> Iterator[str]:
    parts = name.replace("\\", "/").split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _folder(name: str) -> str:
    return PurePosixPath(name.casefold()).parent.name


class Finder:
    """Positions by id, else by name. Letter case, extensions and outer folders may differ."""

    def __init__(self, things: Sequence[Picture | Category], kind: str) -> None:
        self.things, self.kind = things, kind
        self.ids = {str(thing.id): position for position, thing in enumerate(things)}
        self.names = {thing.name: position for position, thing in enumerate(things)}

    @cached_property
    def aliases(self) -> dict[str, set[int]]:
        aliases: dict[str, set[int]] = {}
        for position, thing in enumerate(self.things):
            for alias in self._spellings(thing.name, has_extension=True):
                aliases.setdefault(alias, set()).add(position)
        return aliases

    @cached_property
    def folders(self) -> set[str]:
        return {_folder(thing.name) for thing in self.things}

    @cached_property
    def numbered(self) -> bool:
        """Then a number is an id, and never the name of `12.jpg`."""
        return all(isinstance(thing.id, int) for thing in self.things)

    def by_id(self, key: int | float | str) -> int:
        text = str(int(key) if isinstance(key, float) and key.is_integer() else key)
        if text in self.ids:
            return self.ids[text]
        if text.isdecimal() and self.numbered:
            raise UnknownName(f"unknown {self.kind} {text}")
        return self.by_name(text)

    def by_name(self, name: str) -> int:
        if name in self.names:
            return self.names[name]
        # What follows the dot in `a.flipped` is part of its name, and that image is not `a.jpg`.
        for spelling in self._spellings(name, suffix(name.strip()) in PICTURE_SUFFIXES):
            found = sorted(self.aliases.get(spelling, ()))
            if len(found) > 1:
                first, second = (self.things[position].name for position in found[:2])
                raise InputError(f"{self.kind} {name} could be {first} or {second}")
            if found and not self._other_folder(name, self.things[found[0]].name):
                return found[0]
        raise UnknownName(f"unknown {self.kind} {name}")

    def _other_folder(self, asked: str, known: str) -> bool:
        """Whether `asked` is in a folder of these images, but not in the one that holds `known`."""
        folder, home = _folder(asked), _folder(known)
        return bool(folder and home) and folder != home and folder in self.folders

    def _spellings(self, name: str, has_extension: bool) -> list[str]:
        # macOS spells the accents of file names with marks of their own.
        name = unicodedata.normalize("NFC", name).strip().casefold()
        if self.kind == "class":
            return [name.replace("_", " ")]
        spellings = [
            spelling for tail in _tails(name) for spelling in (tail, stem(tail) if has_extension else tail)
        ]
        digits = spellings[-1]
        return spellings + ([digits.lstrip("0")] if digits.isdecimal() and digits.strip("0") else [])


def finders(catalogue: Catalogue) -> tuple[Finder, Finder]:
    return Finder(catalogue.images, "image"), Finder(catalogue.classes, "class")


def categories(names: Iterable[str]) -> list[Category]:
    return [Category(number, name) for number, name in enumerate(names, 1)]


def file_names(images: Sequence[Picture], extension: str) -> list[str]:
    """One file per image. `a.jpg` keeps its extension where there is also an `a.png`."""
    taken = Counter(stem(image.name).casefold() for image in images) + Counter(map(stem, _CLASS_LISTS))
    return [
        (stem(image.name) if taken[stem(image.name).casefold()] == 1 else image.name) + extension
        for image in images
    ]


def is_class_list(name: str) -> bool:
    return PurePosixPath(name).name.lower() in _CLASS_LISTS or suffix(name) in {".names", ".yaml", ".yml"}


def class_list(files: Files) -> list[str] | None:
    """The names in a `classes.txt`, a `.names` file or a YOLO `data.yaml`, in the order of their numbers."""
    lists = {name: _listed(name, files[name]) for name in filter(is_class_list, files)}
    distinct = {tuple(listed): name for name, listed in lists.items() if listed}
    if len(distinct) > 1:
        first, second, *_ = distinct.values()
        raise InputError(f"{first} and {second} list different classes: leave one out")
    return next(map(list, distinct), None)


def _listed(name: str, data: bytes) -> list[str]:
    if suffix(name) not in {".yaml", ".yml"}:
        return [line for _, line in lines(name, data)]
    import yaml

    with naming(name, yaml.YAMLError, RecursionError):
        # The base loader leaves a class called "no" or "1.10" as the text that it is.
        settings = yaml.load(data, yaml.BaseLoader)
    names = settings.get("names") if isinstance(settings, dict) else None
    if isinstance(names, dict):
        names = [names.get(str(number), str(number)) for number in range(len(names))]
    return names if isinstance(names, list) and all(isinstance(each, str) for each in names) else []


def write_class_list(names: Iterable[str]) -> Files:
    return {CLASS_LIST: "".join(f"{name}\n" for name in names).encode()}
