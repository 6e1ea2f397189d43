"""The query pictures named on a command line. They are read a few at a time and never stored."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from cbir_common.errors import InputError
from retrieval.collections import sources
from retrieval.collections.sources import check_paths
from retrieval.engine import picture
from retrieval.search.inputs.query_inputs import QueryInput, Unstored

FILES_AT_ONCE = 64


class QueryFile(NamedTuple):
    query_id: str
    entry: sources.Entry
    named: Path | None
    """Its path, if it was named itself and not found in a folder."""


def listed(paths: Sequence[Path]) -> list[QueryFile]:
    """An id is the path inside the folder given, or the file name; where two clash, the whole path."""
    check_paths(paths)
    found = [
        (path, entry, path.is_file() and entry.member is None)
        for path in dict.fromkeys(paths)
        for entry in sources.entries(path.absolute(), path.name)
    ]
    uses = Counter(entry.name for _, entry, _ in found)
    return [
        QueryFile(
            entry.name if uses[entry.name] == 1 else str(path if alone else path / entry.name),
            entry,
            path if alone else None,
        )
        for path, entry, alone in found
    ]


def asks(
    files: Sequence[QueryFile], together: bool, notify: Callable[[str], None]
) -> Iterator[dict[str, QueryInput]]:
    # A named file that cannot be read is an error, which has to come before any output.
    for file in files[FILES_AT_ONCE:]:
        if file.named:
            _read(file, notify)
    step = max(len(files), 1) if together else FILES_AT_ONCE
    for start in range(0, len(files), step):
        read = {file.query_id: one for file in files[start : start + step] if (one := _read(file, notify))}
        if read and together:
            yield {"+".join(read): QueryInput(list(read.values()))}
        elif read:
            yield {query_id: QueryInput([one]) for query_id, one in read.items()}


def _read(file: QueryFile, notify: Callable[[str], None]) -> Unstored | None:
    try:
        content = sources.read(file.entry)
        picture.inspect(BytesIO(content))
    except InputError as error:
        if file.named:
            raise InputError(f"{file.named}: {error}") from error
        notify(f"Skipped {file.query_id}: {error}")
        return None
    return Unstored.of(BytesIO(content))
