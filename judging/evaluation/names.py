"""Finding the image or query that another tool's file means by a name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cached_property

from cbir_common.errors import InputError

PICTURE_EXTENSION = re.compile(r"\.(jpe?g|jfif|png|gif|webp|tiff?|bmp|avif|hei[cf])$", re.IGNORECASE)
# Label Studio puts eight random hex digits before an upload's name. A date or a counter is not that.
UPLOAD_PREFIX = re.compile(r"(?!(?:19|20)\d\d[01]\d[0-3]\d|000\d{5})[0-9a-f]{8}(?:-|__)")
# Folders by which data sets keep pictures apart from their annotations, and one split from another.
ANNOTATION_FOLDER = re.compile(r"labels|annotations|masks|segmentation(class|object)|obj_\w+_data")
PICTURE_FOLDERS = {"images", "jpegimages"}
SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
LONGEST = 2000


class UnknownName(InputError):
    pass


class Names:
    """Finds what a name stands for.

    An exact name always wins. Otherwise letter case may differ, the extension may be left out, and there may
    be more or fewer folders in front, but never other ones: `dogs/1.jpg` is not `cats/1.jpg`.
    `others` are further names, which are never shown. Where pictures may have been `converted`, `12.png`
    is also `0012.jpg`.
    """

    def __init__(
        self,
        exact: Iterable[tuple[str, int]],
        others: Iterable[tuple[str, int]] = (),
        *,
        converted: bool = False,
    ) -> None:
        self._exact, self._others, self._converted = dict(exact), list(others), converted
        self._namesakes: dict[str, _Namesakes] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._exact

    @property
    def example(self) -> str:
        return next(iter(self._names.values()), "")

    def name_of(self, value: int) -> str:
        return self._names[value]

    def one(self, name: str, kind: str = "image") -> int:
        """Raises UnknownName, or InputError if the name is ambiguous."""
        found = self.find(name)
        if len(found) > 1:
            raise InputError(f"{kind} {name} could be {self.either(found)}")
        if not found:
            near = self.near(name)
            raise UnknownName(f"unknown {kind} {name}" + (f" (the nearest name is {near})" if near else ""))
        return min(found)

    def either(self, values: Set[int]) -> str:
        first, second = (self.name_of(value) for value in sorted(values)[:2])
        return f"{first} or {second}" + (f" or {len(values) - 2:,} more" if len(values) > 2 else "")

    def near(self, name: str) -> str:
        """A name that differs only in its folders, extension or prefix, if there is one."""
        values = self._by_core.get(_core(_loose(name)))
        return self.name_of(values[0][1]) if values else ""

    def find(self, *spellings: str) -> Set[int]:
        """One value if the name is known, none if it is not, several if it is ambiguous."""
        for name in spellings:
            if name in self._exact:
                return {self._exact[name]}
        for path in map(_loose, dict.fromkeys(spellings)):
            if (core := _core(path)) in self._by_core and (found := self._namesakes_of(core).find(path)):
                return found
        return set()

    def _namesakes_of(self, core: str) -> "_Namesakes":
        paths = self._by_core[core]
        namesakes = self._namesakes.get(core) or _Namesakes(paths, self._folders, self._converted)
        # Most names have none, and are asked for once.
        if len(paths) > 1:
            self._namesakes[core] = namesakes
        return namesakes

    @cached_property
    def _names(self) -> dict[int, str]:
        return {value: name for name, value in [*self._others, *self._exact.items()]}

    @cached_property
    def _by_core(self) -> dict[str, list[tuple[str, int]]]:
        by_core = defaultdict(list)
        for name, value in [*self._exact.items(), *self._others]:
            path = _loose(name)
            by_core[_core(path)].append((path, value))
        return by_core

    @cached_property
    def _folders(self) -> set[str]:
        parents = {path.rpartition("/")[0] for paths in self._by_core.values() for path, _ in paths}
        return {folder for parent in parents for folder in parent.split("/")}


class _Namesakes:
    """The known paths that have one core, among which the folders and the spelling decide."""

    def __init__(self, paths: list[tuple[str, int]], folders: set[str], converted: bool) -> None:
        self.paths, self.folders, self.converted = paths, folders, converted

    def find(self, path: str) -> Set[int]:
        *folders, file = path.split("/")
        own, split = self._without_layout(folders)
        spellings = [file]
        if self.converted:
            spellings += [_stem(file), _unpadded(file)]
        for spelling in spellings:
            if found := self._fitting(self._as_written, [*folders, spelling]):
                return found
            found = self._fitting(self._rearranged, [*own, spelling])
            if found := {value for value in found if not split or self._splits[value] in {"", split}}:
                return found
        prefixed, name = _as_uploaded(file)
        return self._uploads.get((not prefixed, name), set())

    def _fitting(self, index: dict[tuple[bool, str], set[int]], parts: list[str]) -> Set[int]:
        path = "/".join(parts)
        if found := index.get((True, path)) or index.get((False, path)):
            return found
        for start in range(1, len(parts)):
            # With a folder `dogs` of its own, a study's `1.jpg` is not `dogs/1.jpg`.
            if (found := index.get((True, "/".join(parts[start:])))) and (
                start < len(parts) - 1 or parts[start - 1] not in self.folders
            ):
                return found
        return set()

    def _without_layout(self, folders: list[str]) -> tuple[list[str], str]:
        """The folders that say which picture it is, and its split: `export/labels/val/cats` is cats, val."""
        if not any(folder in PICTURE_FOLDERS or ANNOTATION_FOLDER.fullmatch(folder) for folder in folders):
            return folders, ""
        own: list[str] = []
        split = ""
        for folder in folders:
            if ANNOTATION_FOLDER.fullmatch(folder):
                own = [outer for outer in own if outer in self.folders]
            elif folder in SPLITS:
                split = SPLITS[folder]
            elif folder not in PICTURE_FOLDERS:
                own.append(folder)
        return own, split

    def _index(self, paths: Iterable[tuple[list[str], int]]) -> dict[tuple[bool, str], set[int]]:
        """By (whether it is whole, a path's tail)."""
        index = defaultdict(set)
        for (*folders, file), value in paths:
            for spelling in file, _stem(file), _unpadded(file):
                for start in range(len(folders) + 1):
                    index[start == 0, "/".join([*folders[start:], spelling])].add(value)
        return index

    @cached_property
    def _as_written(self) -> dict[tuple[bool, str], set[int]]:
        return self._index((path.split("/"), value) for path, value in self.paths)

    @cached_property
    def _rearranged(self) -> dict[tuple[bool, str], set[int]]:
        parts = ((path.split("/"), value) for path, value in self.paths)
        return self._index(([*self._without_layout(path[:-1])[0], path[-1]], value) for path, value in parts)

    @cached_property
    def _splits(self) -> dict[int, str]:
        return {
            value: next((SPLITS[folder] for folder in path.split("/")[-2::-1] if folder in SPLITS), "")
            for path, value in self.paths
        }

    @cached_property
    def _uploads(self) -> dict[tuple[bool, str], set[int]]:
        """Label Studio keeps no folders. Two names with different prefixes are two uploads."""
        uploads = defaultdict(set)
        for path, value in self.paths:
            prefixed, name = _as_uploaded(path.rpartition("/")[2])
            for spelling in name, _stem(name):
                uploads[prefixed, spelling].add(value)
        return uploads


def _loose(name: str) -> str:
    # macOS spells the accents of file names with marks of their own.
    path = unicodedata.normalize("NFC", name[-LONGEST:]).replace("\\", "/").strip().casefold()
    return path.removeprefix("./")


def _stem(file: str) -> str:
    """What follows the dot in `a.flipped` is part of its name."""
    return PICTURE_EXTENSION.sub("", file)


def _unpadded(file: str) -> str:
    """Marked, so that `12` is `12.jpg` before it is `0012.jpg`."""
    stem = _stem(file)
    return "\0" + stem.lstrip("0") if stem.isdecimal() else stem


def _as_uploaded(file: str) -> tuple[bool, str]:
    """Whether the name has an upload's prefix, and the rest as Label Studio would store it."""
    prefix = UPLOAD_PREFIX.match(file)
    return bool(prefix), re.sub(r"[^-\w.]", "", file[prefix.end() if prefix else 0 :].replace(" ", "_"))


def _core(path: str) -> str:
    """What all spellings of a name have in common."""
    return _stem(_as_uploaded(path.rpartition("/")[2])[1]).lstrip("0")
