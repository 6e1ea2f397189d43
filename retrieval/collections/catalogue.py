"""Images that come as records, from a catalogue or an engine's answer, and the fields that assessors see."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import F

from cbir_common.batches import batched
from cbir_common.errors import InputError
from retrieval.collections.access import existing
from retrieval.collections.models import MAX_NAME_LENGTH, TITLE, Collection, Image
from retrieval.collections.pictures import NO_ADDRESS

ROWS_AT_ONCE = 2000
MAX_TEXT_LENGTH = 10_000

Row = tuple[str | None, ...]
"""A record as the database takes it."""


class Record(NamedTuple):
    name: str
    """Its id, which runs and qrels use."""
    address: str = ""
    title: str = ""
    fields: Mapping[str, str] | None = None
    digest: str | None = None
    """Its picture, if that is stored already."""
    problem: str = ""


def check(record: Record) -> None:
    if not (0 < len(record.name) <= MAX_NAME_LENGTH and record.name.isprintable()):
        raise InputError(
            f"an id needs 1 to {MAX_NAME_LENGTH} printable characters, unlike {record.name[:40]!r}."
        )
    for text in (record.address, record.title, *(record.fields or {}).values()):
        if len(text) > MAX_TEXT_LENGTH:
            raise InputError(f"“{text[:40]}…” is longer than the limit of {MAX_TEXT_LENGTH:,} characters.")
        if "\0" in text:
            raise InputError(f"a text of “{record.name}” holds a null character.")


def add_images(collection_id: int, records: Iterable[Record]) -> dict[str, int]:
    """The id of each record's image, by name. New ones are added, known ones stay as they are.

    No picture is fetched. Outside a transaction, each batch of new images is a short one of its own.
    """
    by_name: dict[str, Record] = {}
    for record in records:
        check(by_name.setdefault(record.name, record))
    ids: dict[str, int] = {}
    for names in batched(list(by_name), ROWS_AT_ONCE):
        ids |= _ids(collection_id, names)
        if new := [by_name[name] for name in names if name not in ids]:
            with transaction.atomic():
                lock(collection_id)
                insert(collection_id, [as_row(record) for record in new])
            ids |= _ids(collection_id, [record.name for record in new])
    return ids


def _ids(collection_id: int, names: Sequence[str]) -> dict[str, int]:
    return dict(Image.objects.filter(collection=collection_id, name__in=names).values_list("name", "pk"))


def lock(collection_id: int) -> Collection:
    """Makes those who add images take turns, so that a name is decided once and ids rise in commit order."""
    if collection := existing().select_for_update(no_key=True).filter(pk=collection_id).first():
        return collection
    raise InputError("This collection was deleted.")


def insert(collection_id: int, rows: Sequence[Row]) -> None:
    """Under the lock. Plain SQL, because making a model of each row takes longer than storing it."""
    if not rows:
        return
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO retrieval_image (collection_id, name, address, title, fields, blob_id, problem) "
            + "VALUES "
            + ", ".join([f"({collection_id:d}, %s, %s, %s, %s, %s, %s)"] * len(rows))
            + " ON CONFLICT (collection_id, name) DO NOTHING",
            list(chain.from_iterable(rows)),
        )
        Collection.objects.filter(pk=collection_id).update(image_count=F("image_count") + cursor.rowcount)


def update(images: Mapping[int, Record]) -> None:
    """Under the lock. An image that has its picture keeps it, with its address."""
    rows = [(*as_row(record), image_id) for image_id, record in images.items()]
    with connection.cursor() as cursor:
        cursor.executemany(
            "UPDATE retrieval_image SET name = %s, title = %s, fields = %s WHERE id = %s",
            [(name, title, fields, pk) for name, _, title, fields, _, _, pk in rows],
        )
        cursor.executemany(
            "UPDATE retrieval_image SET address = %s, blob_id = %s, problem = %s, wanted = wanted AND %s "
            "WHERE id = %s AND (blob_id IS NULL OR blob_id = %s)",
            [
                (address, blob, problem, not (blob or problem), pk, blob)
                for _, address, _, _, blob, problem, pk in rows
            ],
        )


def as_row(record: Record) -> Row:
    name, address, title, fields, digest, problem = record
    problem = "" if digest else problem or ("" if address else NO_ADDRESS)
    return (
        name,
        address,
        title,
        json.dumps(filled) if (filled := filled_fields(fields)) else None,
        digest,
        problem,
    )


def filled_fields(fields: Mapping[str, str] | None) -> Mapping[str, str] | None:
    if not fields or all(fields.values()):
        return fields or None
    return {name: text for name, text in fields.items() if text} or None


def field_values(names: Iterable[str], title: str, fields: Mapping[str, str] | None) -> list[tuple[str, str]]:
    """(field, value) for those of `names` that an image has. Assessors get a collection's `shown_fields`."""
    values = {**(fields or {}), TITLE: title}
    return [(name, values[name]) for name in names if values.get(name)]


def show_fields(collection: Collection, names: Sequence[str]) -> None:
    """Chooses what assessors see beside each picture."""
    known = [TITLE, *collection.field_names]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no field “{unknown[0]}”. There are: {', '.join(known)}.")
    collection.shown_fields = [name for name in known if name in names]
    collection.save(update_fields=["shown_fields"])
