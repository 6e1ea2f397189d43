"""Reading CSV as spreadsheets save it: any separator, a title above the header, headings spelled freely."""

import csv
import io
import re
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO

from cbir_common.errors import InputError
from cbir_common.tables import FORMULA

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 50
HEADER_WITHIN_BYTES = 100_000
NOT_UTF8 = "this is not UTF-8 text. Save it as UTF-8 (“CSV UTF-8”)."

Columns = Mapping[str, Sequence[str]]


class NoHeaderError(InputError):
    def __init__(self, source: str, required: Sequence[str], found: Sequence[str], separator: str) -> None:
        """`found` is the row that looks most like a header."""
        has = f" It has {quoted(found)}." if found else ""
        super().__init__(f"{source} has no header row with the columns {', '.join(required)}.{has}")
        self.found, self.separator = found, separator


@dataclass(frozen=True, slots=True)
class Row:
    source: str
    line: int
    cells: dict[str, str]
    separator: str

    def __getitem__(self, column: str) -> str:
        """The cell without its padding; empty for an optional column that the file lacks."""
        return self.cells.get(column, "")

    def error(self, cause: str) -> InputError:
        return line_error(self.source, self.line, cause)


def line_error(source: str, line: int, cause: str) -> InputError:
    return InputError(f"{source}, line {line}: {cause}")


def decode_text(data: bytes, source: str, first_line: int = 1) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise line_error(source, line, NOT_UTF8) from None


def read_table(
    data: bytes,
    source: str,
    columns: Columns,
    optional: Collection[str] = (),
    headless: Sequence[str] = (),
    *,
    separators: str = SEPARATORS,
    gaps: bool = False,
) -> list[Row]:
    """The rows under the header, which may follow a title. Empty rows and comments are passed over.

    `columns` maps each name to its other spellings, best first; case and punctuation do not matter.
    `headless` is the order of the columns in a file without a header, where that is allowed.
    With `gaps`, any cell may be empty.
    """
    text = decode_text(data, source)
    required = [name for name in columns if name not in optional]
    separator, header_line, header, places = _layout(text, source, columns, required, headless, separators)
    rows = []
    for line, cells in _records(io.StringIO(text, newline=""), source, separator):
        if line <= header_line or (header_line and cells == header):
            continue
        found = {name: _unguard(cells[place]) for name, place in places.items() if place < len(cells)}
        row = Row(source, line, found, separator)
        empty = [name for name in required if not row[name]]
        if cells[0].startswith("#") and (empty or cells[0][1:2] in " #"):
            continue
        if empty and not gaps:
            raise row.error(f"the {empty[0]} is missing.")
        if len(cells) > len(header):
            raise row.error(_too_wide(cells, header))
        rows.append(row)
    return rows


def stream_table(
    file: IO[bytes], source: str, columns: Columns
) -> Generator[tuple[int, list[str]], None, None]:
    """The line and cells of the header and then of each row, for a large file with columns of its own.

    The header is the first row that has any of `columns`, or else the first of the widest rows.
    """
    opening = file.read(HEADER_WITHIN_BYTES).decode("utf-8-sig", "replace")
    try:
        separator, _, header, _ = _layout(opening, source, columns, [], (), SEPARATORS)
    except NoHeaderError as error:
        separator, header = error.separator, error.found
    file.seek(0)
    begun = False
    with io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        for line, cells in _records(text, source, separator):
            if cells == header:
                if not begun:
                    yield line, cells
                begun = True
            elif begun and not cells[0].startswith(("# ", "##")):
                if len(cells) > len(header):
                    raise line_error(source, line, _too_wide(cells, header))
                cells = [_unguard(cell) if cell[:1] == "'" else cell for cell in cells]
                yield line, cells + [""] * (len(header) - len(cells))


def _too_wide(cells: Sequence[str], header: Sequence[str]) -> str:
    return f"there are {len(cells)} cells for {len(header)} columns. Is a quote missing?"


def places_of(cells: Sequence[str], columns: Columns) -> dict[str, int]:
    """Where in a header each of the columns is that it has."""
    headings, places = [_heading(cell) for cell in cells], {}
    for name, others in columns.items():
        spellings = others if name in others else (name, *others)
        if found := [word for word in map(_heading, spellings) if word in headings]:
            places[name] = headings.index(found[0])
    return places


def quoted(cells: Sequence[str]) -> str:
    return ", ".join(f"“{cell[:40]}”" for cell in cells[:12]) + (", …" if len(cells) > 12 else "")


def _layout(
    text: str, source: str, columns: Columns, required: list[str], headless: Sequence[str], separators: str
) -> tuple[str, int, Sequence[str], dict[str, int]]:
    """The separator, the header's line and cells, and each column's place."""
    lines = list(io.StringIO(text[:HEADER_WITHIN_BYTES], newline=""))
    openings = {
        separator: list(islice(_records(lines, source, separator, False), HEADER_WITHIN_ROWS))
        for separator in separators
    }

    def likelihood(separator: str) -> tuple[bool, int]:
        """Spaces are in most text, so they part cells only where little else does."""
        widths = [len(cells) for _, cells in openings[separator]]
        return separator != " " and max(widths, default=0) > 2, sum(widths)

    likeliest = sorted(separators, key=likelihood, reverse=True)
    for separator in sorted(likeliest, key=" ".__eq__):
        for line, cells in openings[separator]:
            places = places_of(cells, columns)
            if places and all(name in places for name in required):
                headings = [_heading(cell) for cell in cells]
                if twice := [
                    cells[place] for place in places.values() if headings.count(headings[place]) > 1
                ]:
                    raise line_error(source, line, f"two columns are called “{twice[0]}”. Remove one.")
                return separator, line, cells, places
    for separator, records in openings.items():
        if any(len(cells) == len(headless) for _, cells in records):
            return (
                separator,
                0,
                headless,
                {name: headless.index(name) for name in columns if name in headless},
            )
    rows = [cells for _, cells in openings[likeliest[0]] if not cells[0].startswith("#")]
    raise NoHeaderError(source, required, max(rows, key=len, default=[]), likeliest[0])


def _records(
    lines: Iterable[str], source: str, separator: str, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise line_error(source, line, f"this is not CSV ({error}). Is a quote out of place?") from None
    except UnicodeDecodeError as error:
        line = reader.line_num + 1 + error.object.count(b"\n", 0, error.start)
        raise line_error(source, line, NOT_UTF8) from None


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
