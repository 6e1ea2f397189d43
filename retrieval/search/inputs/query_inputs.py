"""What a person asks with, and how it becomes vectors."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from PIL.Image import Image as Picture

from cbir_common.batches import batched
from cbir_common.errors import InputError
from retrieval.collections.models import Image
from retrieval.engine import budget, picture
from retrieval.engine.descriptors.base import Extractor, Features
from retrieval.engine.search import Query
from retrieval.engine.spaces import Matrix, stack
from retrieval.indexes.opening import Indexes

MAX_EXAMPLES = 50

Region = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the upright picture."""


class Example(Protocol):
    """A Blob, or a picture that is not stored."""

    @property
    def digest(self) -> str: ...

    @property
    def path(self) -> picture.PictureFile: ...


@dataclass(frozen=True)
class Unstored:
    digest: str
    path: picture.PictureFile

    @classmethod
    def of(cls, file: Any) -> "Unstored":
        """From an open binary file, which need not fit in memory."""
        return cls(hashlib.file_digest(file, "sha256").hexdigest(), file)


@dataclass(frozen=True)
class QueryInput:
    blobs: Sequence[Example] = ()
    text: str = ""
    region: Region | None = None
    """Applies to each picture."""
    vectors: Mapping[str, Matrix] = field(default_factory=dict, compare=False)
    """By descriptor, a row that was computed elsewhere. It takes the place of the pictures and the text."""

    def __post_init__(self) -> None:
        if len(self.blobs) > MAX_EXAMPLES:
            raise InputError(f"A query holds at most {MAX_EXAMPLES} pictures.")
        if self.region is not None:
            left, top, right, bottom = self.region
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise InputError("A region must lie inside its picture, and have a width and a height.")

    def __bool__(self) -> bool:
        return bool(self.blobs or self.text)


def queries(indexes: Indexes, asks: Sequence[QueryInput]) -> list[Query]:
    if not all(asks):
        raise InputError("A query needs a picture or a text.")
    held = _held_rows(indexes, {blob.digest for ask in asks if not ask.region for blob in ask.blobs})
    return [_query(indexes, ask, {} if ask.region else held) for ask in asks]


def _held_rows(indexes: Indexes, digests: set[str]) -> dict[str, int]:
    """The row of the first indexed image with each content."""
    held: dict[str, int] = {}
    for some in batched(list(digests)):
        images = Image.objects.filter(collection=indexes.collection_id, blob__in=some)
        for image_id, digest in sorted(images.values_list("pk", "blob")):
            for row in indexes.plain.corpus.rows_of([image_id]).tolist():
                held.setdefault(digest, row)
    return held


def stored_query(indexes: Indexes, rows: Sequence[int]) -> Query:
    corpus, query = indexes.plain.corpus, indexes.plain.corpus.query(rows)
    if indexes.reranker and (extractor := indexes.reranker.extractor):
        return replace(
            query, features={extractor.name: corpus.features(extractor.name, corpus.ids[list(rows)])}
        )
    return query


def _query(indexes: Indexes, ask: QueryInput, held: dict[str, int]) -> Query:
    given = {
        one.key: ask.vectors[one.descriptor] for one in indexes.method.parts if one.descriptor in ask.vectors
    }
    if given:
        others = {key: source for key, source in indexes.sources.items() if key not in given}
        query = _query(replace(indexes, sources=others), replace(ask, vectors={}), held)
        return replace(
            query, vectors={key: given.get(key, query.vectors.get(key)) for key in indexes.sources}
        )
    parts = []
    if rows := [held[blob.digest] for blob in ask.blobs if blob.digest in held]:
        parts.append(stored_query(indexes, rows))
    if outside := [blob for blob in ask.blobs if blob.digest not in held]:
        parts.append(_picture_query(indexes, outside, ask.region))
    if ask.text:
        parts.append(_text_query(indexes, ask.text))
    features: dict[str, list[Features]] = defaultdict(list)
    for part in parts:
        for name, some in part.features.items():
            features[name] += some
    vectors = {key: stack([part.vectors[key] for part in parts]) for key in indexes.sources}
    return Query(vectors, dict(features), tuple(rows))


def _picture_query(indexes: Indexes, examples: Sequence[Example], region: Region | None) -> Query:
    def extracted(extractor: Extractor) -> list[Features]:
        return [features_of(example, region, extractor) for example in examples]

    vectors = {}
    for key, source in indexes.sources.items():
        if not (source.extractor and source.encode):
            raise InputError(f"{key} can search only by whole images that it holds a vector for.")
        vectors[key] = source.encode(extracted(source.extractor))
    extractor = indexes.reranker.extractor if indexes.reranker else None
    return Query(vectors, {extractor.name: extracted(extractor)} if extractor else {})


def _text_query(indexes: Indexes, text: str) -> Query:
    vectors = {}
    for key, source in indexes.sources.items():
        if not source.encode_text:
            raise InputError(f"{key} cannot search by text. Choose a method that can, such as siglip.")
        vectors[key] = source.encode_text([text])
    return Query(vectors)


_extracted: dict[Hashable, Features] = {}
_REMEMBERED = 1024


def features_of(example: Example, region: Region | None, extractor: Extractor) -> Features:
    """Remembered, because a slider's next position and a study's next run ask about the same pictures."""
    key = example.digest, region and tuple(region), extractor.name
    if (features := _extracted.get(key)) is None:
        if len(_extracted) >= _REMEMBERED:
            _extracted.clear()
        features = _extracted[key] = extractor.extract([shown(example, region, extractor.side)])[0]
    return features


def shown(example: Example, region: Region | None, side: int) -> Picture:
    """The picture or its region, decoded just finely enough for the longer edge to be `side`."""
    if region is None:
        return picture.decode(example.path, side)
    left, top, right, bottom = region
    with budget.scope():
        whole = picture.decode(example.path, whole_side(region, side))
        width, height = whole.size
        box = int(left * width), int(top * height), math.ceil(right * width), math.ceil(bottom * height)
        return picture.shrink(whole.crop(box), side)


def whole_side(region: Region, side: int) -> int:
    left, top, right, bottom = region
    return math.ceil(side / max(min(right - left, bottom - top), 1e-3))
