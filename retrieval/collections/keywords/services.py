"""Giving images keywords, and finding images by them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import IO, Any, NamedTuple

from django.db import transaction
from django.db.models import Count, QuerySet, TextField, Value
from django.db.models.functions import Concat

from cbir_common import spreadsheets
from cbir_common.errors import InputError
from retrieval.collections.keywords.expressions import Term, normalised, select, unaccented
from retrieval.collections.keywords.models import MAX_KEYWORD_LENGTH, Keyword, KeywordSource
from retrieval.collections.models import Collection, Image
from retrieval.collections.sources import tidy_name

MAX_PER_IMAGE = 500
MAX_TABLE_BYTES = 64 << 20
COLUMNS = {
    "image": ("image name", "file name", "file", "path", "source file", "name"),
    "keywords": ("keyword", "tags", "tag", "subject", "labels", "label"),
}


class Imported(NamedTuple):
    images: int
    unknown: list[str]
    """Names in the file that the collection lacks."""


def _keywords(
    collection_id: int, image_id: int, words: Iterable[str], source: KeywordSource
) -> list[Keyword]:
    texts = dict.fromkeys(normalised(word)[:MAX_KEYWORD_LENGTH] for word in words)
    common = {"collection_id": collection_id, "image_id": image_id, "source": source}
    return [Keyword(text=text, unaccented=unaccented(text), **common) for text in texts if text][
        :MAX_PER_IMAGE
    ]


def record(images: Sequence[Image], embedded: Mapping[str, Sequence[str]]) -> None:
    """The keywords that new images bring with them. `embedded` is keyed by the digest of their bytes."""
    rows = []
    for image in images:
        rows += _keywords(image.collection_id, image.pk, image.folder.split("/"), KeywordSource.FOLDER)
        rows += _keywords(image.collection_id, image.pk, embedded[str(image.blob_id)], KeywordSource.EMBEDDED)
    Keyword.objects.bulk_create(rows)


def import_table(collection: Collection, file: IO[bytes], source: str) -> Imported:
    """Adds the keywords of a CSV file to those that its images have."""
    content = file.read(MAX_TABLE_BYTES + 1)
    if len(content) > MAX_TABLE_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB. Split it.")
    rows = [row for row in spreadsheets.read_table(content, source, COLUMNS, ["keywords"]) if row["keywords"]]
    if not rows:
        raise InputError(f"{source} holds no keywords. It needs the columns image and keywords.")
    ids = dict(collection.images.values_list("name", "pk"))
    by_file_name = defaultdict(list)
    for name in ids:
        by_file_name[name.rpartition("/")[2]].append(name)
    words: dict[int, list[str]] = defaultdict(list)
    unknown = []
    for row in rows:
        name = tidy_name(row["image"])
        meant = [name] if name in ids else by_file_name.get(name, [])
        if len(meant) > 1:
            raise row.error(f"“{name}” could be {meant[0]} or {meant[1]}. Write its folder too.")
        if meant:
            words[ids[meant[0]]] += re.split(r"[,;|\t\n]", row["keywords"])
        else:
            unknown.append(name)
    if not words:
        raise rows[0].error(f"neither “{unknown[0]}” nor any later name is an image of {collection.name}.")
    with transaction.atomic():
        added = (
            k
            for image, given in words.items()
            for k in _keywords(collection.pk, image, given, KeywordSource.TABLE)
        )
        Keyword.objects.bulk_create(added, batch_size=2000, ignore_conflicts=True)
    return Imported(len(words), unknown)


def forget_tables(collection: Collection) -> None:
    collection.keywords.filter(source=KeywordSource.TABLE).delete()


def commonest(collection: Collection) -> QuerySet[Keyword, Any]:
    counted = collection.keywords.values("text").annotate(images=Count("image", distinct=True))
    return counted.order_by("-images", "text")


def matching(collection: Collection, expression: str) -> list[int]:
    """The ids, ascending, of the images whose keywords satisfy the expression."""

    @cache
    def look_up(term: Term) -> frozenset[int]:
        padded = collection.keywords.alias(
            padded=Concat(Value(" "), "unaccented", Value(" "), output_field=TextField())
        )
        whole_words = f" {term.words}" if term.is_prefix else f" {term.words} "
        found = padded.filter(unaccented__contains=term.words).filter(padded__contains=whole_words)
        return frozenset(found.values_list("image", flat=True))

    selection = select(expression, look_up)
    if selection.inverted:
        return sorted(set(collection.images.values_list("pk", flat=True)) - selection.ids)
    return sorted(selection.ids)
