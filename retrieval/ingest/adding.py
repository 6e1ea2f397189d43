"""One batch of an ingest: reading its files, and giving them rows."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from io import BytesIO

from django.db.models import F

from cbir_common.errors import InputError
from retrieval.collections import blobs, catalogue, sources
from retrieval.collections.keywords import services as keywords
from retrieval.collections.models import Blob, Collection, Image, blob_path
from retrieval.collections.sources import Entry
from retrieval.ingest import naming

COMPARED_SIDE = 128


@dataclass
class Batch:
    collection_id: int
    entries: list[Entry]
    read: list[tuple[Entry, str]] = field(default_factory=list)
    stored: dict[str, Blob] = field(default_factory=dict)
    tags: dict[str, list[str]] = field(default_factory=dict)
    added: list[Image] = field(default_factory=list)
    unchanged: list[Entry] = field(default_factory=list)
    clashes: list[Entry] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)

    def store_files(self) -> None:
        from retrieval.collections.keywords import embedded

        known = self._known()
        for entry in self.entries:
            try:
                sources.check_name(entry.full_name)
                content = sources.read(entry)
                digest = blobs.digest_of(content)
                held = known.get(entry.full_name)
                if held and held != digest and _same_pixels(content, held):
                    raise InputError(naming.SAME_PICTURE)
                if not (held or _must_yield(entry) or digest in self.stored):
                    self.stored[digest] = blobs.write(content, digest)
                    self.tags[digest] = embedded.keywords(content)
                self.read.append((entry, digest))
            except InputError as error:
                is_table = entry.name.lower().endswith((".csv", ".tsv"))
                self.skipped.append((entry.name, naming.A_TABLE if is_table else str(error)))

    def write_rows(self) -> None:
        """Inside a transaction."""
        catalogue.lock(self.collection_id)
        known = self._known()
        twins = self._names_of(
            digest for entry, digest in self.read if _contested(entry, known) or not entry.name.isascii()
        )
        for entry, digest in self.read:
            if known.get(entry.name) == digest or naming.is_held(
                entry, twins.get(digest, ()), _contested(entry, known)
            ):
                self.unchanged.append(entry)
            elif known.get(entry.full_name, "") is None:
                self.skipped.append((entry.full_name, naming.NAME_OF_A_ROW))
            elif not (entry.full_name in known or _must_yield(entry)):
                known[entry.full_name] = digest
                if entry.folder:
                    twins[digest].append(entry.full_name)
                self.added.append(
                    Image(collection_id=self.collection_id, name=entry.full_name, blob_id=digest)
                )
            elif entry.folder:
                self.skipped.append((entry.full_name, naming.NAME_TAKEN))
            else:
                self.clashes.append(entry)
        Blob.objects.bulk_create(
            [self.stored[digest] for digest in sorted(self.stored)], ignore_conflicts=True
        )
        keywords.record(Image.objects.bulk_create(self.added), self.tags)
        Collection.objects.filter(pk=self.collection_id).update(
            image_count=F("image_count") + len(self.added)
        )

    def _known(self) -> dict[str, str | None]:
        names = [entry.full_name for entry in self.entries]
        return dict(
            Image.objects.filter(collection=self.collection_id, name__in=names).values_list("name", "blob")
        )

    def _names_of(self, digests: Iterable[str]) -> defaultdict[str, list[str]]:
        names = defaultdict(list)
        twins = Image.objects.filter(collection=self.collection_id, blob__in=set(digests))
        for digest, name in twins.values_list("blob", "name"):
            names[digest].append(name)
        return names


def _contested(entry: Entry, known: Container[str]) -> bool:
    return entry.repeat or entry.name in known


def _must_yield(entry: Entry) -> bool:
    return entry.repeat and not entry.folder


def _same_pixels(content: bytes, digest: str) -> bool:
    """Tagging a photo changes its bytes, and makes no new image of it."""
    from retrieval.engine.picture import decode

    given = decode(BytesIO(content), COMPARED_SIDE)
    return blob_path(digest).exists() and given == decode(blob_path(digest), COMPARED_SIDE)
