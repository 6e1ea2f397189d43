"""What a catalogue's paths refer to: a file that came with it, or an image of the collection.

A path is only ever compared with names. The server's own files are opened for the command alone.
"""

import os.path
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from retrieval.collections import pictures
from retrieval.collections.models import Image
from retrieval.collections.sources import Entry, tidy_name
from retrieval.ingest.catalogue.reading import URL, Sheet

T = TypeVar("T")


class Held(NamedTuple):
    """A picture that the collection has."""

    digest: str
    name: str
    renamable: bool
    """Its image came as a plain file. It then becomes the row's image, rather than a duplicate of it."""


def is_path(address: str) -> bool:
    return bool(address) and not URL.match(address)


def among_files(sheet: Sheet, paths: Collection[str]) -> dict[str, Entry]:
    if not paths:
        return {}
    folder = os.path.dirname(sheet.name)
    by_name = {f"{entry.source_name}/{entry.name}": entry for entry in sheet.files}
    by_name |= {entry.name: entry for entry in reversed(sheet.files)}
    beside = {
        path: by_name.get(os.path.normpath(f"{folder}/{tidy_name(path)}").lstrip("/")) for path in paths
    }
    found = {path: entry for path, entry in beside.items() if entry}
    if sheet.request.paths:
        found = _on_server(Path(sheet.request.paths[0]), sheet, paths) | found
    return _by_ending(paths, [(entry.name, entry) for entry in sheet.files]) | found


def _on_server(given: Path, sheet: Sheet, paths: Iterable[str]) -> dict[str, Entry]:
    folder = (given if given.is_dir() else given.parent) / os.path.dirname(sheet.name)
    files = {path: folder / path.replace("\\", "/") for path in paths}
    return {path: Entry(path, file.as_uri()) for path, file in files.items() if os.path.isfile(file)}


def in_collection(collection_id: int, paths: Collection[str], ids: Container[str]) -> dict[str, Held]:
    """An image of an earlier import is known by the path that it had there. `ids` are this catalogue's."""
    if not paths:
        return {}
    images = pictures.present(Image.objects.filter(collection=collection_id))
    held = [
        (tidy_name(address) if is_path(address) else name, Held(digest, name, not (address or name in ids)))
        for name, address, digest in images.values_list("name", "address", "blob").iterator(20_000)
    ]
    return _by_ending(paths, held)


def _by_ending(paths: Iterable[str], named: Iterable[tuple[str, T]]) -> dict[str, T]:
    """The same name, or else one that has more or fewer folders in front, as dropping a folder leaves it.

    The latter counts only if it is the one such name for the path, and the one such path for the name.
    """
    things = dict(named)
    by_file_name = defaultdict(list)
    for name in things:
        by_file_name[name.rpartition("/")[2]].append(name)
    tidy = {path: tidy_name(path) for path in paths}
    meant = {}
    for path in set(tidy.values()):
        alike = [path] if path in things else by_file_name.get(path.rpartition("/")[2], [])
        if len(names := [name for name in alike if _ends_alike(name, path)]) == 1:
            meant[path] = names[0]
    claims = Counter(meant.values())
    sure = {path: name for path, name in meant.items() if path == name or claims[name] == 1}
    return {path: things[sure[tidy[path]]] for path in tidy if tidy[path] in sure}


def _ends_alike(one: str, other: str) -> bool:
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")
