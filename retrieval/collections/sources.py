"""Listing what is to be ingested: files, folders and zip archives."""

import lzma
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote_to_bytes

from cbir_common.encodings import member_name
from cbir_common.errors import InputError
from retrieval.collections.blobs import read_limited
from retrieval.collections.models import MAX_NAME_LENGTH

MAX_ARCHIVE_FILES = 1_000_000
MAX_ARCHIVE_BYTES = 256 << 30
MAX_EXPANSION = 200
"""Photos barely compress, so an archive past 1 GB that grows this many times is not one of photos."""

LITTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", ".git", "@eadir", ".thumbnails", ".directory"}
LOOSE_FILES = "added"
"""The name of a source that has none."""


class Entry(NamedTuple):
    name: str
    path: str
    """A file: URI, so that a job row can hold a path that is not UTF-8."""
    member: int | None = None
    problem: str = ""
    """Why a folder or an archive could not be listed. Reading the entry says so."""
    source: int = 0
    """Tells apart the folders and archives of one ingest."""
    source_name: str = LOOSE_FILES
    repeat: bool = False
    """An earlier file of the same ingest has this name."""
    folder: str = ""
    """Where it goes because its own name is taken."""

    @property
    def full_name(self) -> str:
        return f"{self.folder}/{self.name}" if self.folder else self.name


Listed = tuple[str, str, list[Entry]]
"""Some files, after what identifies their source and what it is called."""


def is_litter(name: str) -> bool:
    return any(part.lower() in LITTER or part.startswith("._") for part in name.split("/"))


def tidy_name(name: str) -> str:
    """One spelling for a name, whichever system it came from."""
    text = os.fsencode(name).decode(errors="replace").replace("\\", "/").replace("\0", "\ufffd")
    return "/".join(part for part in unicodedata.normalize("NFC", text).split("/") if part not in ("", "."))


def check_name(name: str) -> None:
    if not name or ".." in name.split("/"):
        raise InputError("its name points outside its folder")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"its name is longer than {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise InputError("its name holds a control character")


def of_paths(paths: Iterable[Path]) -> list[Entry]:
    """Each folder and archive is a source, and so are the loose files of one folder."""

    def listed() -> Iterator[Listed]:
        for path in paths:
            if path.is_dir():
                yield from _with_archives(entries(path, path.name), str(path), path.resolve().name)
            else:
                loose = [Entry(path.name, path.as_uri())]
                yield from _with_archives(loose, f"{path.parent}/*", path.parent.resolve().name)

    return _numbered(listed())


def of_upload(files: Iterable[tuple[Path, str]], top_folder: str) -> list[Entry]:
    return _numbered(_with_archives([Entry(name, path.as_uri()) for path, name in files], "", top_folder))


def _with_archives(files: Iterable[Entry], source: str, source_name: str) -> Iterator[Listed]:
    """A folder's own files come first, and so keep their names against its archives' members."""
    for file in sorted(files, key=lambda file: (_is_archive(file.name), file.name)):
        if file.problem:
            yield source, source_name, [file]
        elif _is_archive(file.name):
            yield file.path, file.name[: -len(".zip")], entries(_path_of(file), file.name)
        elif not is_litter(name := tidy_name(file.name)):
            yield source, source_name, [file._replace(name=name)]


def _numbered(listed: Iterable[Listed]) -> list[Entry]:
    numbers: dict[str, int] = {}
    found = []
    for source, name, files in listed:
        number, folder = numbers.setdefault(source, len(numbers)), tidy_name(name) or LOOSE_FILES
        found += [file._replace(source=number, source_name=folder) for file in files]
    return found


def _is_archive(name: str) -> bool:
    return name.lower().endswith(".zip") and not is_litter(name)


def _path_of(entry: Entry) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(entry.path.removeprefix("file://"))))


def entries(path: Path, name: str) -> list[Entry]:
    """A folder's or archive's files under their paths inside it, or a single file under `name`."""
    if path.is_dir():
        found = _walk(path, name)
    elif _is_archive(name):
        try:
            found = _members(path)
        except InputError as error:
            found = [Entry(name, path.as_uri(), problem=str(error))]
    else:
        found = [Entry(name, path.as_uri())]
    named = (entry._replace(name=tidy_name(entry.name)) for entry in found)
    return sorted((entry for entry in named if not is_litter(entry.name)), key=lambda entry: entry.name)


def _walk(top: Path, top_name: str) -> list[Entry]:
    found = []

    def note(path: Path, problem: str = "") -> None:
        name = top_name if path == top else str(path.relative_to(top))
        found.append(Entry(name, path.as_uri(), problem=problem))

    def refuse(error: OSError) -> None:
        note(Path(error.filename), f"the folder cannot be read: {error.strerror}")

    seen = {top.resolve()}
    for folder, subfolders, files in os.walk(top, onerror=refuse, followlinks=True):
        targets = {Path(folder, name).resolve(): name for name in subfolders if not is_litter(name)}
        subfolders[:] = [name for target, name in targets.items() if target not in seen]
        seen.update(targets)
        for name in files:
            note(Path(folder, name))
    return found


def _members(path: Path) -> list[Entry]:
    if path.is_fifo():  # opening it would wait for ever
        raise InputError("not a plain file")
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise InputError(
            f"not a readable zip archive: {getattr(error, 'strerror', None) or error}"
        ) from error
    size = sum(member.file_size for member in members)
    if len(members) > MAX_ARCHIVE_FILES:
        raise InputError(f"it holds more than {MAX_ARCHIVE_FILES:,} files, the limit for one archive")
    limit = min(MAX_ARCHIVE_BYTES, max(1 << 30, MAX_EXPANSION * path.stat().st_size))
    if size > limit:
        raise InputError(f"it would unpack to {size:,} bytes; the limit for its size is {limit:,}")
    uri = path.as_uri()
    return [Entry(member_name(member), uri, at) for at, member in enumerate(members) if not member.is_dir()]


@lru_cache(maxsize=1)
def _archive(path: Path, _changed: int) -> zipfile.ZipFile:
    """Kept open between batches, since reading a large archive's directory costs more than a batch."""
    return zipfile.ZipFile(path)


def read(entry: Entry) -> bytes:
    with opened(entry) as (file, size):
        return read_limited(file, size)


@contextmanager
def opened(entry: Entry) -> Iterator[tuple[IO[bytes], int]]:
    """The file and its size."""
    if entry.problem:
        raise InputError(entry.problem)
    path = _path_of(entry)
    try:
        if entry.member is not None:
            archive = _archive(path, path.stat().st_mtime_ns)
            member = archive.infolist()[entry.member]
            if member.flag_bits & 1:
                raise InputError("it is protected by a password")
            with archive.open(member) as packed:
                yield packed, member.file_size
        elif path.is_file():
            with path.open("rb") as file:
                yield file, path.stat().st_size
        else:
            raise InputError("not a plain file")
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError, EOFError) as error:
        raise InputError(f"it is damaged in the archive: {error}") from error


def check_paths(paths: Sequence[Path]) -> None:
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"{absent[0]}: no such file or folder.")
