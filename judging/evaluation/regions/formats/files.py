"""Sets of annotation files, by relative name: from a path, from uploads, or inside a zip."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from cbir_common.encodings import member_name
from cbir_common.errors import InputError

Files = dict[str, bytes]

SUFFIXES = {".json", ".xml", ".txt", ".names", ".labels", ".yaml", ".yml", ".png"}
MAX_BYTES = 2 << 30
MAX_FILES = 500_000


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def with_suffix(files: Files, *wanted: str) -> Files:
    return {name: data for name, data in files.items() if suffix(name) in wanted}


def from_path(path: Path) -> Files:
    def opened() -> Iterator[tuple[str, IO[bytes]]]:
        folder = path if path.is_dir() else path.parent
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            name = file.relative_to(folder).as_posix()
            if file == path or (file.is_file() and _wanted(name)):
                with file.open("rb") as stream:
                    yield name, stream

    try:
        return from_streams(opened())
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error


def from_streams(streams: Iterable[tuple[str, IO[bytes]]]) -> Files:
    files: Files = {}
    room = MAX_BYTES
    for name, stream in streams:
        with naming(name, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
            for member, size, content in _members(name, stream):
                room -= size
                if room < 0 or len(files) >= MAX_FILES:
                    raise InputError(
                        f"annotations are limited to {MAX_BYTES >> 30} GB in {MAX_FILES:,} files"
                    )
                if member in files:
                    raise InputError(f"two files are named {member}")
                files[member] = content.read(size)
    return files


def _members(name: str, stream: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes]]]:
    if suffix(name) != ".zip":
        size = stream.seek(0, 2)
        stream.seek(0)
        yield name, size, stream
        return
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if _wanted(path := member_name(member)):
                with archive.open(member) as content:
                    yield path, member.file_size, content


def _wanted(name: str) -> bool:
    litter = any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
    return (
        suffix(name) in SUFFIXES and not litter and not PurePosixPath(name).name.upper().startswith("README")
    )


@contextmanager
def naming(place: str, *also: type[Exception]) -> Iterator[None]:
    """Puts the file or line in front of whatever is wrong inside it."""
    caught: tuple[type[Exception], ...] = (InputError, *also)
    try:
        yield
    except caught as error:
        raise InputError(f"{place}: {error}") from error


def lines(name: str, data: bytes) -> Iterator[tuple[str, str]]:
    """Each line that holds something, after the place that an error should name."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: save it as UTF-8 text ({error.reason})") from error
    for number, line in enumerate(text.splitlines(), 1):
        if (line := line.strip()) and not line.startswith("#"):
            yield f"{name}, line {number}", line


def number(word: str | None, meaning: str) -> float:
    try:
        value = float(word or "")
    except ValueError:
        value = float("nan")
    if not abs(value) < 1e9:
        raise InputError(f"{meaning} must be a number such as 12.5, not {word or ''!r}")
    return value


def written(value: float, digits: int = 6) -> str:
    return f"{value:.{digits}f}".rstrip("0").rstrip(".")
