"""Reading a catalogue: which file it is, which column is which, and its rows as records."""

import re
import uuid
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cbir_common.errors import InputError
from cbir_common.spreadsheets import line_error, places_of, quoted, stream_table
from retrieval.collections import catalogue, sources, uploads
from retrieval.collections.catalogue import Record
from retrieval.collections.models import TITLE
from retrieval.collections.sources import Entry

MAX_BYTES = 4 << 30
MAX_ROWS = 5_000_000
MAX_COLUMNS = 100
MAX_HEADING_LENGTH = 100
TABLE_ENDINGS = (".csv", ".tsv")
COLUMNS = {
    "id": ("image id", "product id", "item id", "object id", "doc id", "docno", "identifier", "sku", "asin"),
    "picture": (
        *("image", "picture url", "image url", "image link", "image path", "photo", "photo url", "img"),
        *("thumbnail", "thumbnail url", "file name", "file", "path", "url"),
    ),
    TITLE: ("product title", "product name", "name", "caption"),
}
URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")

Rows = Iterator[tuple[int, list[str]]]


@dataclass
class CatalogueRequest:
    """What the page, the API and the command ask for."""

    upload: str = field(default_factory=lambda: uuid.uuid4().hex)
    """The folder that holds what was dropped, and later the checked rows."""
    paths: Sequence[str] = ()
    """The catalogue and then pictures, on the server. Only the command gives these."""
    file: str = ""
    """Which of several CSV files is meant."""
    columns: dict[str, str] = field(default_factory=dict)
    """The headings chosen for id, picture and title, where "" is none. The others are recognised."""
    shown: Sequence[str] | None = None
    """The fields for assessors. None leaves them as they are."""


class Sheet:
    def __init__(self, request: CatalogueRequest) -> None:
        self.request = request
        self.entry = self._chosen_table()
        self.header = _header(self.entry)
        self.places = places_of(self.header, COLUMNS)
        for role, heading in request.columns.items():
            self.places.pop(role, None)
            if heading in self.header:
                self.places[role] = self.header.index(heading)
            elif heading:
                raise InputError(f"{self.name} has no column “{heading}”. It has {quoted(self.header)}.")
        self.fields = {
            f"{heading} column" if heading == TITLE else heading: place
            for place, heading in enumerate(self.header)
            if heading and place not in self.places.values()
        }

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def columns(self) -> dict[str, str]:
        return {role: self.header[self.places[role]] if role in self.places else "" for role in COLUMNS}

    @cached_property
    def files(self) -> list[Entry]:
        """All that came with it."""
        if self.request.paths:
            return sources.of_paths(map(Path, self.request.paths[1:]))
        return sources.of_upload(uploads.files(self.request.upload), uploads.top_folder(self.request.upload))

    @cached_property
    def tables(self) -> list[Entry]:
        if self.request.paths:
            path = Path(self.request.paths[0])
            found = sources.entries(path, path.name)
        else:
            found = self.files
        if problems := [entry for entry in found if entry.problem]:
            raise InputError(f"{problems[0].name}: {problems[0].problem}.")
        return found if len(found) == 1 else [e for e in found if e.name.lower().endswith(TABLE_ENDINGS)]

    def _chosen_table(self) -> Entry:
        named = [entry for entry in self.tables if self.request.file in ("", entry.name)]
        if not named:
            raise InputError(f"There is no {self.request.file or 'CSV file'} among these files.")
        return max(named, key=_recognised) if len(named) > 1 else named[0]

    def check(self) -> None:
        if "id" not in self.places:
            raise InputError(
                f"{self.name} has no column called id. Say which holds the ids: {quoted(self.header)}."
            )
        if unknown := [name for name in self.request.shown or () if name not in (TITLE, *self.fields)]:
            raise InputError(
                f"There is no field “{unknown[0]}”. There are: {', '.join([TITLE, *self.fields])}."
            )

    def records(self) -> Generator[Record, None, None]:
        """Refuses a row that is not fit to be stored. An empty cell is an empty text in `fields`."""
        self.check()
        name_at, address_at, title_at = (self.places.get(role, -1) for role in COLUMNS)
        fields = list(self.fields.items())
        seen: set[str] = set()
        with _rows(self.entry) as rows:
            next(rows)
            for line, cells in rows:
                cells.append("")  # at -1, for a column that the file lacks
                others = {heading: cells[place] for heading, place in fields}
                record = Record(cells[name_at], cells[address_at], cells[title_at], others)
                try:
                    _check_place(record.name, seen)
                    catalogue.check(record)
                except InputError as error:
                    raise line_error(self.name, line, str(error)) from None
                seen.add(record.name)
                yield record
        if not seen:
            raise InputError(f"{self.name} has no rows under its header.")


def _check_place(name: str, earlier: set[str]) -> None:
    if not name:
        raise InputError("the id is missing.")
    if name in earlier:
        raise InputError(f"an earlier row has the id “{name}” too.")
    if len(earlier) == MAX_ROWS:
        raise InputError(f"this is past the limit of {MAX_ROWS:,} rows for one file. Split it.")


@contextmanager
def _rows(entry: Entry) -> Iterator[Rows]:
    with sources.opened(entry) as (file, size):
        if size > MAX_BYTES:
            raise InputError(f"{entry.name} is larger than the limit of {MAX_BYTES >> 30} GB. Split it.")
        with closing(stream_table(file, entry.name, COLUMNS)) as rows:
            yield rows


def _header(entry: Entry) -> list[str]:
    with _rows(entry) as rows:
        line, header = next(rows, (1, []))
    if not header:
        raise InputError(f"{entry.name} is empty.")
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{entry.name} has {len(header):,} columns, and the limit is {MAX_COLUMNS}.")
    for heading, uses in Counter(filter(None, header)).items():
        if uses > 1:
            raise line_error(entry.name, line, f"two columns are called “{heading[:40]}”. Rename one.")
        if len(heading) > MAX_HEADING_LENGTH or "\0" in heading:
            raise line_error(entry.name, line, f"{heading[:40]!r} is no heading of a CSV file in UTF-8.")
    return header


def _recognised(entry: Entry) -> int:
    with suppress(InputError):
        return len(places_of(_header(entry), COLUMNS))
    return -1
