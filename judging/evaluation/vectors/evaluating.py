"""`evaluate_vectors`, for the command and for Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir_common.errors import InputError
from cbir_common.wording import counted
from judging.evaluation.measures import Measure, measures
from judging.evaluation.measures.recall_names import as_in_papers, meaning_of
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
    protocol = protocol_of(images, query_images, rules)
    ranked = _part(units, protocol.gallery)
    # One product serves two queries only where `nearest` is given the same array twice.
    same = query_images is None and np.array_equal(protocol.queries, protocol.gallery)
    values = per_query(
        ranked if same else _part(query_units, protocol.queries), ranked, protocol.truth, chosen
    )
    notices = [*protocol.notices, *filter(None, map(meaning_of, chosen))]
    if without := len(protocol.queries) - len(protocol.scored):
        notices.append(f"Left out of the means: {counted(without, 'query')} without a positive.")
    return VectorScores(
        [(query_images or images).ids[row] for row in protocol.queries[protocol.scored]],
        None if protocol.classes is None else protocol.classes[protocol.scored],
        dict(zip(chosen, values[:, protocol.scored], strict=True)),
        notices,
    )


def _part(units: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return units if len(rows) == len(units) else units[rows]
