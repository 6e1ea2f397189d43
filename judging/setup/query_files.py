"""Reading a set of queries from a spreadsheet, or from a list with one query a line."""

import re
from collections.abc import Iterable
from pathlib import Path

from cbir_common import spreadsheets
from cbir_common.errors import InputError
from judging.setup.queries import check_count
from judging.setup.query_sets import QueryRow
from retrieval.collections import sources
from retrieval.collections.sources import Entry

COLUMNS = {
    "id": ("query id", "qid", "id", "query number"),
    "text": ("query text", "text", "query", "search term", "search", "keywords"),
    "picture": ("image", "query image", "photo", "file", "file name"),
    "tags": ("tag",),
    "topic": (),
    "criteria": ("narrative", "information need"),
}
SHEETS = (".csv", ".tsv")
LISTS = (".txt",)
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


class NotQueriesError(InputError):
    pass


def read_sheet(data: bytes, source: str) -> list[QueryRow]:
    """A `.tsv` file without a header has TREC's two columns, id and text."""
    headless = ("id", "text") if source.lower().endswith(".tsv") else ()
    attempts = [
        ("text", (), spreadsheets.SEPARATORS),
        ("picture", (), spreadsheets.SEPARATORS),
        ("text", headless, "\t"),
    ]
    for needed, order, separators in attempts[: 3 if headless else 2]:
        try:
            optional = COLUMNS.keys() - {needed}
            rows = spreadsheets.read_table(
                data, source, COLUMNS, optional, order, separators=separators, gaps=True
            )
        except spreadsheets.NoHeaderError as error:
            found = error.found
        else:
            return [_query_row(row) for row in rows]
    has = f" It has {spreadsheets.quoted(found)}." if found else ""
    raise NotQueriesError(f"{source} needs a header row with a column “text” or “picture”.{has}")


def _query_row(row: spreadsheets.Row) -> QueryRow:
    cells = {name: row[name] for name in COLUMNS if name != "tags"}
    return QueryRow(**cells, tags=re.split(r"[;,|]", row["tags"]), place=f"{row.source}, line {row.line}")


def read_lines(text: str, source: str = "The list") -> list[QueryRow]:
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    check_count(len(lines))
    return [QueryRow(text=line, place=f"{source}, line {number}") for number, line in lines]


def entries_of(files: Iterable[tuple[Path, str]]) -> list[Entry]:
    """Uploaded files, with each zip file's members in its place."""
    return sorted(entry for path, name in files for entry in sources.entries(path, name))


def set_among(entries: list[Entry]) -> Entry | None:
    """The file that lists the queries. Beside pictures, another table or a text is only somebody's notes."""
    sheets = [entry for entry in entries if entry.name.lower().endswith(SHEETS)]
    if len(entries) > 1:
        sheets = [sheet for sheet in sheets if _lists_queries(sheet)]
    if len(sheets) > 1:
        raise InputError(f"Give one spreadsheet at a time, not both {sheets[0].name} and {sheets[1].name}.")
    if not sheets and len(entries) == 1 and entries[0].name.lower().endswith(LISTS + WORKBOOKS):
        return entries[0]
    return sheets[0] if sheets else None


def _lists_queries(sheet: Entry) -> bool:
    try:
        return bool(read_sheet(sources.read(sheet), sheet.name))
    except NotQueriesError:
        return False


def read_set(entries: list[Entry]) -> tuple[list[QueryRow], dict[str, Entry]]:
    """The rows of the spreadsheet or list among the files, and the other files by name."""
    if not (listing := set_among(entries)):
        raise InputError("None of the files is a spreadsheet (.csv or .tsv) or a list (.txt).")
    name = listing.name
    if name.lower().endswith(WORKBOOKS):
        raise InputError(f"Save {name} as “CSV UTF-8”, and give that file.")
    data, files = sources.read(listing), {entry.name: entry for entry in entries if entry is not listing}
    if name.lower().endswith(LISTS):
        return read_lines(spreadsheets.decode_text(data, name), name), files
    return read_sheet(data, name), files
