"""How a catalogue is understood, from its first rows. Nothing is stored."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from cbir_common.errors import InputError
from retrieval.collections import hosts, http
from retrieval.collections.catalogue import Record
from retrieval.collections.models import Collection
from retrieval.ingest.catalogue import finding
from retrieval.ingest.catalogue.reading import Sheet

ROWS = 5000
EXAMPLES = 5
SOURCES = {
    "file": "Came with the catalogue",
    "renamed": "In the collection, and will be renamed to the row's id",
    "held": "In the collection",
    "url": "At an address, and fetched once pooled",
    "unlisted": "At an address that cannot be fetched",
    "missing": "Not found among the files or in the collection",
    "none": "None is given",
}
TROUBLES = ("unlisted", "missing")


@dataclass(frozen=True)
class Preview:
    file: str
    columns: dict[str, str]
    fields: list[str]
    rows: int
    """How many were looked at."""
    whole: bool
    known: int
    """How many of them have the id of an image of the collection."""
    pictures: dict[str, int]
    """How many rows there are for each of SOURCES."""
    warnings: list[str]
    examples: list[list[str]]
    """Id, picture, title and fields of the first rows."""

    @property
    def picture_lines(self) -> list[tuple[str, int, bool]]:
        return [(SOURCES[source], rows, source in TROUBLES) for source, rows in self.pictures.items()]


def preview(collection: Collection, sheet: Sheet) -> Preview:
    with closing(sheet.records()) as every:
        records = list(islice(every, ROWS + 1))
    whole, records = len(records) <= ROWS, records[:ROWS]
    ids = {record.name for record in records}
    known = set(collection.images.filter(name__in=ids).values_list("name", flat=True))
    paths = {record.address for record in records if finding.is_path(record.address)}
    files, held = finding.among_files(sheet, paths), finding.in_collection(collection.pk, paths, ids)
    listed = hosts.listed()
    warnings: dict[str, str] = {}

    def source(record: Record) -> str:
        path = record.address
        if path in held and held[path].renamable and record.name not in known:
            return "renamed"
        if path in files or path in held:
            return "file" if path in files else "held"
        if path in paths:
            warnings.setdefault("", f"There is no file for some paths, such as {path[:200]}.")
            return "missing"
        if not path:
            return "none"
        try:
            http.listed_target(path, listed, "Some pictures are on")
        except InputError as error:
            warnings[str(error)] = str(error)
            return "unlisted"
        return "url"

    counts = Counter(map(source, records))
    return Preview(
        file=sheet.name,
        columns=sheet.columns,
        fields=list(sheet.fields),
        rows=len(records),
        whole=whole,
        known=len(known),
        pictures={name: counts[name] for name in SOURCES if counts[name]},
        warnings=list(warnings.values())[:EXAMPLES],
        examples=[[*record[:3], *(record.fields or {}).values()] for record in records[:EXAMPLES]],
    )
