"""The columns of run and label files, by their place or their heading."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from cbir_common.errors import InputError

# Best first. PyTerrier writes `qid` beside the query's text, and `docno` beside its index's own `docid`.
QUERY_HEADINGS = ("query id", "qid", "query", "query text")
TOPIC_HEADINGS = ("topic", "topic id", "category", "class")
ID_HEADINGS = (
    *("image", "image id", "docno", "doc id", "document id", "corpus id", "passage id", "product id"),
    *("item id", "cid", "pid", "did", "document", "doc", "file", "file name", "path", "name", "id"),
)
LABEL_HEADINGS = (
    *("label", "relevance", "relevant", "rel", "rating", "judgment", "judgement", "verdict", "grade"),
    "score",
)
HEADINGS = {
    "query": QUERY_HEADINGS + TOPIC_HEADINGS,
    "image": ID_HEADINGS,
    "label": LABEL_HEADINGS,
    "score": ("score", "sim", "similarity"),
    "distance": ("distance", "dist"),
    "rank": ("rank", "position", "doc position"),
    "tag": ("tag", "run", "run id", "run name"),
}

Fields = tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    forms: tuple[Fields, ...]  # of files without a header, TREC's first
    values: Fields  # a header needs one of these columns, and the first that it has is used
    headings: Mapping[str, Fields]
    default_query: str | None = None  # where a file need not name its queries

    @property
    def value(self) -> str:
        return self.values[0]

    @property
    def advice(self) -> str:
        return f"lines of “{' '.join(self.forms[0])}”, or a table headed query, image and {self.value}"

    def form(self, count: int) -> Fields | None:
        return next((fields for fields in self.forms if len(fields) == count), None)

    def by_topic(self, default: str) -> "Layout":
        headings = {**self.headings, "query": TOPIC_HEADINGS + QUERY_HEADINGS}
        return replace(self, headings=headings, default_query=default)


def _headings(*names: str) -> dict[str, Fields]:
    return {name: HEADINGS[name] for name in ("query", "image", *names)}


TREC_RUN = ("query", "Q0", "image", "rank", "score", "tag")
COLBERT_RUN = ("query", "image", "rank", "score")
SHORT_RUN = ("query", "image", "score")  # MS MARCO has the rank there: see `run_order.interpreted`

RUN = Layout((TREC_RUN, COLBERT_RUN, SHORT_RUN), ("score", "distance", "rank"), _headings("rank", "tag"))
QRELS = Layout((("query", "0", "image", "label"), ("query", "image", "label")), ("label",), _headings())


@dataclass(frozen=True)
class Origin:
    """The file that rows come from, and how they were found in it."""

    source: str
    form: Fields = ()  # empty where the file names its columns
    unit: str = "line"

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.source}, {self.unit} {line}: {cause}")


@dataclass(frozen=True)
class Part:
    """Rows with the columns line, query, image and value, and perhaps rank and tag."""

    origin: Origin
    rows: pl.DataFrame
    unrated: int = 0


def not_a_number(name: str, text: str) -> str:
    return f"the {name} “{text[:80]}” is not a number such as 1 or 0.25."
