"""A benchmark's rules: which images ask, which are ranked, and which are positive or ignored."""

from argparse import ArgumentParser
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cbir_common.errors import InputError
from cbir_common.trec_ids import decode_id
from cbir_common.wording import counted, some
from judging.evaluation.names import Names
from judging.evaluation.rankings import IGNORED
from judging.evaluation.setups import SETUP_HELP, SETUPS, Setup
from judging.evaluation.trec import Qrels, read_qrels
from judging.evaluation.vectors.inputs import Entries, source_of
from judging.evaluation.vectors.scoring import NO_ROW
from judging.evaluation.vectors.truth import Classes, Listed, Truth

REVISITED_MEASURES = ("AP_trapezoid", "mP@1", "mP@5", "mP@10")


@dataclass(frozen=True)
class Rules:
    """Each is a path, or what it would hold."""

    qrels: Any = None
    setup: Setup | None = None
    query_list: Any = None
    gallery_list: Any = None
    ignore: Any = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Rules":
        return cls(**{field.name: options[field.name] for field in fields(cls)})

    @staticmethod
    def add_arguments(parser: ArgumentParser) -> None:
        add = parser.add_argument_group("the protocol; a list has one id on each line").add_argument
        add("--qrels", metavar="FILE", help="the truth, in place of classes; what it lacks is not relevant")
        add("--setup", choices=SETUPS, help=SETUP_HELP)
        add("--query-list", metavar="FILE", help="only these ask")
        add("--gallery-list", metavar="FILE", help="only these are ranked")
        add("--ignore", metavar="FILE", help="these are taken out of every ranking")


@dataclass(frozen=True)
class Images:
    """The rows of a gallery, or of a set of queries."""

    source: str
    ids: list[str]
    classes: list[str] | None = None

    @cached_property
    def _names(self) -> Names:
        return Names(zip(self.ids, range(len(self.ids)), strict=True))

    def row(self, name: str) -> int:
        found = self._names.find(name, decode_id(name))
        if len(found) > 1:
            raise InputError(f"In {self.source}, “{name}” could be {self._names.either(found)}.")
        return min(found, default=NO_ROW)

    def lacks(self, name: str) -> str:
        return f"“{name[:200]}” is not in {self.source}, whose ids are like “{self.ids[0]}”."

    def rows(self, given: Any, name: str) -> np.ndarray:
        """Ascending, from a list of ids or a mask."""
        entries = Entries.of(given, name)
        said = set(entries.texts)
        # As a list of rows, a mask of 0 and 1 would name the first two.
        if said and (said <= {"True", "False"} or (said <= {"0", "1"} and len(entries.texts) > 2)):
            flags = entries.one_for_each(len(self.ids), self.source, "flag")
            return np.flatnonzero(np.isin(flags, ["True", "1"]))
        rows = {place: self.row(text) for place, text in enumerate(entries.texts) if text}
        for place in (place for place, row in rows.items() if row == NO_ROW):
            raise entries.error(place, self.lacks(entries.texts[place]))
        return np.unique(np.array([*rows.values()], int))


@dataclass(frozen=True)
class Protocol:
    """The truth counts queries and gallery by their places in these two."""

    queries: np.ndarray
    gallery: np.ndarray
    truth: Truth
    notices: list[str]

    @cached_property
    def scored(self) -> np.ndarray:
        """The places of the queries that have a positive."""
        return np.flatnonzero(self.truth.counts.sum(axis=1))

    @property
    def classes(self) -> np.ndarray | None:
        return self.truth.queries if isinstance(self.truth, Classes) else None


def protocol_of(gallery: Images, queries: Images | None, rules: Rules) -> Protocol:
    """Without `queries`, the gallery's own images ask, and each is left out of its own ranking."""
    askers = queries or gallery

    def chosen(images: Images, given: Any, name: str) -> np.ndarray:
        if given is not None and not len(rows := images.rows(given, name)):
            raise InputError(f"{source_of(given, name)} names no image.")
        return np.arange(len(images.ids)) if given is None else rows

    asking, ranked = (
        chosen(askers, rules.query_list, "query_list"),
        chosen(gallery, rules.gallery_list, "gallery_list"),
    )
    if rules.ignore is not None:
        ignored = gallery.rows(rules.ignore, "ignore")
        ranked = np.setdiff1d(ranked, ignored)
        if not queries and rules.query_list is None and rules.qrels is None:
            asking = np.setdiff1d(asking, ignored)
    if not (len(asking) and len(ranked)):
        raise InputError(f"{source_of(rules.ignore, 'ignore')} leaves no image.")
    places = places_among(ranked, len(gallery.ids))
    own = None if queries else places
    if rules.qrels is not None:
        qrels = read_qrels(rules.qrels, source_of(rules.qrels, "qrels"), setup=rules.setup)
        offered = asking
        asking, listed, notices = _listed(qrels, gallery, askers, asking, places, own)
        # Of a gallery's own images, it is usual that only some ask.
        if (queries or rules.query_list is not None) and len(unnamed := np.setdiff1d(offered, asking)):
            names = some([askers.ids[row] for row in unnamed])
            notices.append(
                f"Left out: {counted(len(unnamed), 'query')} not in {qrels.lines.source} ({names})."
            )
        protocol = Protocol(asking, ranked, listed, notices)
    elif rules.setup:
        raise InputError("A set-up needs qrels that say easy, hard and junk.")
    else:
        assert gallery.classes and askers.classes
        numbers = np.unique(np.array(gallery.classes + askers.classes, object), return_inverse=True)[1]
        classes = numbers[ranked], numbers[len(gallery.ids) + asking]
        protocol = Protocol(asking, ranked, Classes(*classes, None if own is None else own[asking]), [])
    if not len(protocol.scored):
        example = ""
        if rules.qrels is None and gallery.classes and askers.classes:
            example = (
                f" No other image of the gallery has the class “{askers.classes[asking[0]]}”, for example."
            )
        raise InputError(f"No query has a positive, so there is nothing to score.{example}")
    return protocol


def places_among(rows: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` rows, its place in `rows`, or NO_ROW."""
    places = np.full(count, NO_ROW)
    places[rows] = np.arange(len(rows))
    return places


def _listed(
    qrels: Qrels,
    gallery: Images,
    askers: Images,
    asking: np.ndarray,
    places: np.ndarray,
    own: np.ndarray | None,
) -> tuple[np.ndarray, Listed, list[str]]:
    """Only the queries that the qrels name ask."""
    query_rows = {query: askers.row(query) for query in qrels.queries}
    unknown = [query for query, row in query_rows.items() if row == NO_ROW]
    if not len(asking := np.intersect1d(asking, [*query_rows.values()])):
        cause = f" {askers.lacks(unknown[0])}" if unknown else ""
        raise InputError(f"{qrels.lines.source} has none of the queries.{cause}")
    labels = qrels.labels.with_columns(asker=pl.col("query").replace_strict(query_rows)).filter(
        pl.col("asker").is_in(asking.tolist()), (pl.col("label") > 0) | (pl.col("label") == IGNORED)
    )
    rows = {name: gallery.row(name) for name in labels["id"].unique()}
    row = np.array([rows[name] for name in labels["id"]], int)
    query, label = np.searchsorted(asking, labels["asker"].to_numpy()), labels["label"].to_numpy()
    for at in np.flatnonzero((row == NO_ROW) & (label > 0))[:1].tolist():
        raise qrels.lines.error_at(labels["line"][at], gallery.lacks(labels["id"][at]))
    place = np.where(row == NO_ROW, NO_ROW, places[row])
    if own is not None:
        # These come first, and of a pair that comes twice the first is kept.
        query, place = np.append(np.arange(len(asking)), query), np.append(own[asking], place)
        label = np.append(np.full(len(asking), IGNORED), label)
    pairs, first = np.unique(np.column_stack([query, place]), axis=0, return_index=True)
    first = first[pairs[:, 1] != NO_ROW]
    size = int(places.max()) + 1
    truth = Listed(query[first], place[first], label[first], len(asking), size, own is not None)
    absent = f"{counted(len(unknown), 'query')} of {qrels.lines.source} not in {askers.source}"
    return asking, truth, [f"Left out: {absent} ({some(unknown)})."] if unknown else []
