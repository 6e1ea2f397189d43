"""Finding the image or class that a file means by an id or a name, and naming the files of an export."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from cbir_common.errors import InputError
from cbir_common.wording import some
from judging.evaluation.names import Names
from judging.evaluation.names import UnknownName as UnknownName
from judging.evaluation.regions.data import Catalogue, Category, Picture
from judging.evaluation.regions.formats.lists import CLASS_LISTS
from judging.evaluation.regions.formats.reading import Reading


def stem(name: str) -> str:
    """Without its extension, but with its folders."""
    return name.removesuffix(PurePosixPath(name).suffix)


def bare(name: str) -> str:
    """Without its folders."""
    return name.replace("\\", "/").rpartition("/")[2]


def class_key(name: str) -> str:
    """What the spellings of one class have in common."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


class Finder:
    """Positions by id, else by name. A `reading` is told of each image found under another spelling."""

    def __init__(
        self, things: Sequence[Picture | Category], kind: str, reading: Reading | None = None
    ) -> None:
        self.things, self.kind, self.reading = things, kind, reading or Reading()
        self.ids = {str(thing.id): position for position, thing in enumerate(things)}
        self.exact = {thing.name: position for position, thing in enumerate(things)}

    @cached_property
    def names(self) -> Names:
        return Names(self.exact.items(), converted=True)

    @cached_property
    def numbered(self) -> bool:
        """Then a number is an id, and never the name of `12.jpg`."""
        return all(isinstance(thing.id, int) for thing in self.things)

    def by_id(self, key: int | float | str) -> int:
        text = id_text(key)
        if text in self.ids:
            return self._noted(text, self.ids[text])
        if text.isdecimal() and self.numbered:
            raise UnknownName(f"unknown {self.kind} {text}")
        return self.by_name(text)

    def by_name(self, name: str) -> int:
        if name in self.exact:
            return self.exact[name]
        return self._class(name) if self.kind == "class" else self._noted(name, self._image(name))

    def _noted(self, spelling: str, position: int) -> int:
        self.reading.spellings[spelling] = self.things[position].name
        return position

    def _image(self, name: str) -> int:
        try:
            return self.names.one(name)
        except UnknownName:
            if len(found := self.names.find(bare(name))) == 1:
                reason = f"{name} is named like {self.things[min(found)].name}, but for its folder."
                if self.reading.decide("folders", "keep", reason) == "ignore":
                    return min(found)
            raise

    @cached_property
    def _classes(self) -> dict[str, list[str]]:
        spelled: dict[str, list[str]] = {}
        for name in self.exact:
            spelled.setdefault(class_key(name), []).append(name)
        return spelled

    def _class(self, name: str) -> int:
        found = self._classes.get(class_key(name), [])
        if len(found) > 1:
            raise InputError(f"class {name} could be {found[0]} or {found[1]}")
        if not found:
            raise UnknownName(f"unknown class {name}: the truth has {some(list(self.exact), 5) or 'none'}")
        return self.exact[found[0]]


def id_text(key: int | float | str) -> str:
    return str(int(key) if isinstance(key, float) and key.is_integer() else key)


def finders(catalogue: Catalogue, reading: Reading | None = None) -> tuple[Finder, Finder]:
    return Finder(catalogue.images, "image", reading), Finder(catalogue.classes, "class")


def categories(names: Iterable[str]) -> list[Category]:
    return [Category(number, name) for number, name in enumerate(names, 1)]


def file_names(images: Sequence[Picture], extension: str) -> list[str]:
    """One file per image. `a.jpg` keeps its extension where there is also an `a.png`."""
    taken = Counter(stem(image.name).casefold() for image in images) + Counter(map(stem, CLASS_LISTS))
    return [
        (stem(image.name) if taken[stem(image.name).casefold()] == 1 else image.name) + extension
        for image in images
    ]
