"""The files that tools put beside annotations: lists of classes, of their colours and of images."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any

from cbir_common.errors import InputError
from judging.evaluation.names import PICTURE_EXTENSION
from judging.evaluation.regions.formats.files import Files, lines, naming, suffix, with_suffix

CLASS_LIST = "classes.txt"
LABEL_MAP = "labelmap.txt"
CLASS_LISTS = {CLASS_LIST, LABEL_MAP, "labels.txt", "class_names.txt", "predefined_classes.txt"}
SPLIT_LISTS = {"train.txt", "val.txt", "valid.txt", "validation.txt", "trainval.txt", "test.txt"}
YAML = (".yaml", ".yml")
BACKGROUND = "background"
Colour = tuple[int, int, int]
# A line of CVAT's label map: name:red,green,blue:parts:actions.
_MAPPED = re.compile(r"(.+?):(?:(\d{1,3}),(\d{1,3}),(\d{1,3}))?:[^:]*:[^:]*")


def _base(name: str) -> str:
    return PurePosixPath(name).name.lower()


def is_class_list(name: str) -> bool:
    return _base(name) in CLASS_LISTS or suffix(name) in {".names", ".labels", *YAML}


def _is_image_list(name: str, data: bytes) -> bool:
    """`test.txt` may just as well hold the regions of `test.jpg`, and then its lines end in a number."""
    if "imagesets" in name.lower().split("/"):
        return True
    words = data[:4096].lstrip().partition(b"\n")[0].decode(errors="replace").split()
    if words and PICTURE_EXTENSION.search(words[-1]):
        return True
    return _base(name) in SPLIT_LISTS and (len(words) < 5 or not words[-1][-1].isdecimal())


def label_texts(files: Files) -> Files:
    """The text files that hold regions."""
    return {
        name: data
        for name, data in with_suffix(files, ".txt").items()
        if not is_class_list(name) and not _is_image_list(name, data)
    }


def listed_images(files: Files) -> list[str]:
    """The pictures that a data set says it covers."""
    lists = (item for item in with_suffix(files, ".txt").items() if _is_image_list(*item))
    found = [line for name, data in lists for _, line in lines(name, data)]
    return found + _texts(setting(files, "images"))


def class_list(files: Files) -> list[str] | None:
    """The names of the classes, in the order of their numbers."""
    lists = {name: _classes(name, files[name]) for name in filter(is_class_list, files)}
    distinct = {tuple(listed): name for name, listed in lists.items() if listed}
    if len(distinct) > 1:
        first, second, *_ = distinct.values()
        raise InputError(f"{first} and {second} list different classes: leave one out")
    return next(map(list, distinct), None)


def _classes(name: str, data: bytes) -> list[str]:
    if suffix(name) in YAML:
        names = _settings(name, data).get("names")
        if isinstance(names, dict):
            names = [names.get(str(number), str(number)) for number in range(len(names))]
        return _texts(names)
    if mapped := colours({name: data}):
        return [label for label in mapped if label != BACKGROUND]
    return [line for _, line in lines(name, data)]


def colours(files: Files) -> dict[str, Colour | None]:
    """Each class of a CVAT label map, with its colour in the masks."""
    maps = (name for name in files if _base(name) == LABEL_MAP)
    found = (_MAPPED.fullmatch(line) for name in maps for _, line in lines(name, files[name]))
    return {row[1]: (int(row[2]), int(row[3]), int(row[4])) if row[2] else None for row in found if row}


def setting(files: Files, key: str) -> Any:
    """A value of a YOLO `data.yaml`, or None."""
    documents = (_settings(name, data) for name, data in with_suffix(files, *YAML).items())
    return next((settings[key] for settings in documents if key in settings), None)


def _settings(name: str, data: bytes) -> dict[str, Any]:
    import yaml

    with naming(name, yaml.YAMLError, RecursionError):
        # The base loader leaves a class called "no" or "1.10" as the text that it is.
        settings = yaml.load(data, yaml.BaseLoader)
    return settings if isinstance(settings, dict) else {}


def _texts(value: object) -> list[str]:
    return value if isinstance(value, list) and all(isinstance(each, str) for each in value) else []


def write_class_list(names: Iterable[str]) -> Files:
    return {CLASS_LIST: "".join(f"{name}\n" for name in names).encode()}


def write_settings(classes: Sequence[str], images: Sequence[str]) -> Files:
    """`images` keeps a picture that nobody has drawn from passing for one with no objects."""
    import yaml

    settings = {"names": dict(enumerate(classes)), "images": sorted(images)}
    return {"data.yaml": yaml.safe_dump(settings, allow_unicode=True, sort_keys=False).encode()}
