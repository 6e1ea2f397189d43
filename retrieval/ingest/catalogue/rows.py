"""What some rows of a catalogue change in a collection. It is worked out before the lock is taken."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from retrieval.collections import catalogue, pictures
from retrieval.collections.catalogue import Record
from retrieval.collections.models import TITLE, Image
from retrieval.ingest.catalogue.finding import Held, is_path

STORED = ("name", "address", "title", "fields", "blob", "problem")
NOT_FOUND = "The file {} neither came with the catalogue nor is in the collection."


@dataclass
class Paths:
    """What became of a catalogue's paths."""

    digests: Mapping[str, str]
    problems: Mapping[str, str]
    held: Mapping[str, Held]

    def resolved(self, record: Record) -> Record:
        path = record.address
        if not path:
            return record._replace(problem=pictures.NO_ADDRESS)
        if not is_path(path):
            return record
        digest = self.digests.get(path) or (self.held[path].digest if path in self.held else None)
        problem = "" if digest else self.problems.get(path) or NOT_FOUND.format(path[:200])
        return record._replace(digest=digest, problem=problem)

    def former_name(self, record: Record) -> str:
        held = self.held.get(record.address)
        return held.name if held and held.renamable and held.digest == record.digest else ""


class Change:
    def __init__(
        self, collection_id: int, records: Sequence[Record], paths: Paths, roles: Container[str]
    ) -> None:
        """`roles` are those of id, picture and title that the catalogue has a column for."""
        self.collection_id = collection_id
        self.new: list[catalogue.Row] = []
        self.changed: dict[int, Record] = {}
        self.given_pictures: list[int] = []
        self.counts: Counter[str] = Counter()
        records = [paths.resolved(record) for record in records]
        names = [record.name for record in records] + [*filter(None, map(paths.former_name, records))]
        images = Image.objects.filter(collection=collection_id, name__in=names)
        known = {row[1]: (row[0], Record(*row[1:])) for row in images.values_list("pk", *STORED)}
        for record in records:
            if image := known.get(record.name) or known.pop(paths.former_name(record), None):
                self._revise(*image, record, roles)
            else:
                self.new.append(catalogue.as_row(record))
        self.counts["added"] = len(self.new)

    def _revise(self, image_id: int, old: Record, row: Record, roles: Container[str]) -> None:
        """A column that the file lacks stays as it is, and an empty cell empties its field."""
        fields = catalogue.filled_fields({**(old.fields or {}), **(row.fields or {})})
        new = old._replace(name=row.name, title=row.title if TITLE in roles else old.title, fields=fields)
        if old.digest:
            if row.digest == old.digest:
                new = new._replace(address=row.address)
            elif row.digest or (row.address not in ("", old.address) and not row.problem):
                self.counts["pictures_kept"] += 1
        elif "picture" in roles and (row.address != old.address or is_path(row.address)):
            new = new._replace(address=row.address, digest=row.digest, problem=row.problem)
            if row.digest:
                self.given_pictures.append(image_id)
        if new != old:
            self.changed[image_id] = new
        self.counts["unchanged" if new == old else "updated" if new.name == old.name else "renamed"] += 1

    def write(self) -> None:
        """Inside a transaction."""
        catalogue.lock(self.collection_id)
        catalogue.insert(self.collection_id, self.new)
        if self.changed:
            catalogue.update(self.changed)
            pictures.arrived(self.collection_id, self.given_pictures)
