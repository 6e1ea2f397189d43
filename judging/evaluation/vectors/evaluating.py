"""`evaluate_vectors`, for the command and for Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cbir_common.errors import InputError
from cbir_common.wording import counted
from judging.evaluation.measures import Measure, measures
from judging.evaluation.measures.recall_names import as_in_papers, meaning_of
from judging.evaluation.setups import WORDS
from judging.evaluation.vectors.inputs import Entries, array_of, source_of
from judging.evaluation.vectors.protocols import REVISITED_MEASURES, Images, Rules, protocol_of
from judging.evaluation.vectors.scoring import per_query, unit_rows

MEASURES = ("MAP@R", "R-precision", "P@1")


@dataclass(frozen=True)
class Vectors:
    """A gallery or its queries, as given. Without `ids`, a row's id is its number from 0."""

    vectors: Any
    labels: Any = None
    ids: Any = None

    def read(self, name: str, prefix: str, needs_classes: bool) -> tuple[np.ndarray, Images]:
        source = source_of(self.vectors, name)
        if needs_classes == (self.labels is None):
            both = "" if needs_classes else ", not both"
            raise InputError(f"Give either {prefix.replace('_', ' ')}labels for {source}, or qrels{both}.")
        units = unit_rows(array_of(self.vectors, name), source)
        classes, ids = None, [str(row) for row in range(len(units))]
        if needs_classes:
            classes = Entries.of(self.labels, f"{prefix}labels").one_for_each(len(units), source, "class")
        if self.ids is not None:
            entries = Entries.of(self.ids, f"{prefix}ids")
            ids, first = entries.one_for_each(len(units), source, "id"), dict[str, int]()
            for row in (row for row, one in enumerate(ids) if first.setdefault(one, row) != row):
                raise entries.error(row, f"“{ids[row][:200]}” is there a second time.")
        return units, Images(source, ids, classes)


@dataclass(frozen=True)
class VectorScores:
    """Of the queries that have a positive."""

    queries: list[str]
    classes: np.ndarray | None
    values: dict[Measure, np.ndarray]
    notices: list[str]


def score_vectors(
    gallery: Vectors, queries: Vectors, rules: Rules, names: Sequence[str] | None
) -> VectorScores:
    chosen = [
        as_in_papers(one) for one in measures(names or (REVISITED_MEASURES if rules.setup else MEASURES))
    ]
    if queries.vectors is None and not (queries.labels is None and queries.ids is None):
        raise InputError("There are labels or ids for queries, but no vectors for them.")
    units, images = gallery.read("the gallery", "", rules.qrels is None)
    query_units, query_images = units, None
    if queries.vectors is not None:
        query_units, query_images = queries.read("the queries", "query_", rules.qrels is None)
    protocol = protocol_of(images, query_images, replace(rules, qrels=_by_row(rules.qrels, gallery, queries)))
    ranked = _part(units, protocol.gallery)
    # One product serves two queries only where `nearest` is given the same array twice.
    same = query_images is None and np.array_equal(protocol.queries, protocol.gallery)
    asking = ranked if same else _part(query_units, protocol.queries)
    values = per_query(asking, ranked, protocol.truth, chosen)
    notices = [*protocol.notices, *filter(None, map(meaning_of, chosen))]
    if query_images and rules.qrels is None and 2 * (twins := _twins(asking, ranked)) > len(asking):
        notices.append(
            f"The gallery holds the very vectors of {counted(twins, 'query')}, so each finds itself and the "
            "scores are too high. Give no queries, or a query list, to leave each out of its own ranking."
        )
    if without := len(protocol.queries) - len(protocol.scored):
        notices.append(f"Left out of the means: {counted(without, 'query')} without a positive.")
    return VectorScores(
        [(query_images or images).ids[row] for row in protocol.queries[protocol.scored]],
        None if protocol.classes is None else protocol.classes[protocol.scored],
        dict(zip(chosen, values[:, protocol.scored], strict=True)),
        notices,
    )


def _by_row(qrels: Any, gallery: Vectors, queries: Vectors) -> Any:
    """The `gnd` of revisited Oxford and Paris counts rows, so its names matter only beside ids."""
    has_ids = gallery.ids is not None or queries.ids is not None
    if isinstance(qrels, Mapping) and "gnd" in qrels and not (has_ids and "imlist" in qrels):
        qrels = qrels["gnd"]
    first = qrels[0] if isinstance(qrels, list | tuple) and qrels else None
    if isinstance(first, Mapping) and first.keys() & WORDS.keys():
        if queries.vectors is None:
            raise InputError("This ground truth has an entry for each query. Give their vectors as queries.")
        if has_ids and all(np.asarray(first[word]).dtype.kind != "U" for word in first.keys() & WORDS.keys()):
            raise InputError("This ground truth names rows by their numbers. Give it without ids.")
    return qrels


def _twins(queries: np.ndarray, gallery: np.ndarray) -> int:
    held = {hash(row.tobytes()) for row in gallery}
    return sum(hash(row.tobytes()) in held for row in queries)


def _part(units: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return units if len(rows) == len(units) else units[rows]
