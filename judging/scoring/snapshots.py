"""Freezing a study's labels and runs under a name, and reading them back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from io import BytesIO
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet

from cbir_common.errors import InputError
from judging.evaluation.measures import measure
from judging.runs.models import Run
from judging.scoring.blocks import Block, blocks_of
from judging.scoring.estimating import to_freeze
from judging.scoring.models import Snapshot
from judging.scoring.outlooks import Outlook, measure_of, target_in
from judging.scoring.run_sets import RunSet, run_set_of
from judging.scoring.study_estimates import StudyEstimates
from judging.scoring.study_state import StudyState
from judging.scoring.tables import KEPT
from judging.scoring.topic_tables import Ids, TopicTable
from judging.studies.models import Query, Study, Topic, yes_or_no
from judging.studies.truths import NO_TRUTH, Truth

MAX_SNAPSHOTS = 200
RUN_FIELDS = ("id", "study_id", "name", "method", "hue", "provenance", "engine_id")
TOPIC_FIELDS = ("id", "study_id", "title", "criteria", "criteria_version")
QUERY_FIELDS = ("id", "topic_id", "name", "blob_id", "text", "region", "tags")
ARRAYS = ("images", "labelled", "grades")
SAID = ("name", "left_out", "statement", "facts", "scale", "threshold", "topic_word")
UNSAID: dict[str, Any] = {
    "measure_name": "",
    "models": [],
    "favoured": [],
    "unguessed": [],
    "checks": [],
    "effort": [1, 0],
}
"""What older snapshots lack."""
SAID_BEFORE_GRADES = {"scale": yes_or_no(), "threshold": 1, "topic_word": "topic"} | UNSAID
BYTES_A_QUERY = 1500


def snapshots_of(study: Study) -> QuerySet[Snapshot]:
    return study.snapshots.defer("contents", "arrays")


def freeze(study: Study, name: str, user: User | None, note: str = "") -> Snapshot:
    run_set = run_set_of(study)
    study_state = StudyState(study, run_set)
    if not (labels := int(run_set.counts.labels.sum())) or not run_set.runs:
        raise InputError("There is nothing to freeze yet: a snapshot needs a finished run and some labels.")
    if study.snapshots.count() >= MAX_SNAPSHOTS:
        raise InputError(f"A study holds at most {MAX_SNAPSHOTS} snapshots.")
    asked = run_set.query_ids.tolist()
    contents: dict[str, Any] = {
        "estimates": {"measures": to_freeze(run_set, measure_of(study), study_state.guessers)},
        "runs": [_fields(run, RUN_FIELDS) for run in run_set.runs],
        "topics": [_fields(topic, TOPIC_FIELDS) for topic in run_set.topics],
        "queries": [_fields(study_state.queries[query_id], QUERY_FIELDS) for query_id in asked],
        "trec_ids": [study_state.trec_ids[query_id] for query_id in asked],
        "tables": [
            [t.topic_id, t.run_ids, t.incomplete_run_ids, t.query_ids, t.own_images] for t in run_set.tables
        ],
        "truths": [[t.topic_id, *t.truth] for t in run_set.tables if t.truth != NO_TRUTH],
        "said": {name: getattr(study_state, name) for name in (*SAID, *UNSAID)},
        "near_copies": list(study_state.near_copies.items()),
    }
    arrays = {kind: np.concatenate([getattr(t, kind).ravel() for t in run_set.tables]) for kind in ARRAYS}
    arrays["sizes"] = np.array([(t.images.shape[2], len(t.labelled)) for t in run_set.tables])
    np.savez_compressed(archive := BytesIO(), allow_pickle=False, **arrays)
    counts = {"run_count": len(run_set.runs), "label_count": labels, "judged_share": run_set.pool_share}
    try:
        with transaction.atomic():
            snapshot = study.snapshots.create(
                name=name, note=note, author=user, contents=contents, arrays=archive.getvalue(), **counts
            )
            snapshot.pictures.set({query["blob_id"] for query in contents["queries"] if query["blob_id"]})
            return snapshot
    except IntegrityError:
        raise InputError(f"The study already has a snapshot “{name}”.") from None


def _fields(row: Model, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


@dataclass(frozen=True)
class Thawed:
    """A snapshot in memory. Its topics and queries become objects only when a page shows them."""

    contents: dict[str, Any]
    topics: dict[int, dict[str, Any]]
    queries: dict[int, dict[str, Any]]
    blocks: list[Block]
    estimates: dict[str, StudyEstimates]
    """By the name of their measure."""

    def find_topics(self, ids: list[int]) -> Mapping[int, Topic]:
        return {pk: Topic(**self.topics[pk]) for pk in ids}


@dataclass
class FrozenState(StudyState):
    thawed: Thawed = field(kw_only=True)

    def some_queries(self, ids: Sequence[int]) -> list[Query]:
        queries = [Query(**self.thawed.queries[pk]) for pk in ids]
        topics = self.thawed.find_topics(list({query.topic_id for query in queries}))
        for query in queries:
            query.topic = topics[query.topic_id]
        return queries

    @cached_property
    def queries(self) -> dict[int, Query]:
        return {query.pk: query for query in self.some_queries(list(self.thawed.queries))}

    @cached_property
    def trec_ids(self) -> dict[int, str]:
        return dict(zip(self.thawed.queries, self.thawed.contents["trec_ids"], strict=True))

    def _tagged(self) -> Iterable[tuple[list[str], Ids]]:
        groups: dict[tuple[str, ...], list[int]] = {}
        for pk, fields in self.thawed.queries.items():
            groups.setdefault(tuple(fields.get("tags", ())), []).append(pk)
        return ((list(tags), np.array(ids)) for tags, ids in groups.items())


def study_state_of(study: Study, snapshot: Snapshot | None = None) -> StudyState:
    if not snapshot:
        return StudyState(study, run_set_of(study))
    # `created` tells a reused id apart.
    thawed = KEPT.get(key := ("snapshot", snapshot.pk, snapshot.created), partial(_thaw, snapshot.pk))
    contents, blocks = thawed.contents, thawed.blocks
    tables = [table for block in blocks for table in block.tables]
    size = sum(table.nbytes for table in tables) + sum(block.remembered_bytes for block in blocks)
    KEPT.weigh(key, thawed, size + BYTES_A_QUERY * len(thawed.queries))
    runs = [Run(**fields) for fields in contents["runs"]]
    run_set = RunSet(study.pk, runs, [], tables, thawed.find_topics, blocks)
    ages = {"as_labelled": "estimates" not in contents, "all_sampled": "scale" not in contents["said"]}
    study_state = FrozenState(study, run_set, snapshot, **ages, thawed=thawed)
    frozen = SAID_BEFORE_GRADES | contents["said"]
    frozen["outlooks"] = {
        target_in(run_set, measure(name)): Outlook(run_set, one) for name, one in thawed.estimates.items()
    }
    if "near_copies" in contents:
        frozen["near_copies"] = dict(contents["near_copies"])
    for name, value in frozen.items():
        setattr(study_state, name, value)
    return study_state


def _thaw(snapshot_id: int) -> Thawed:
    contents, archive = Snapshot.objects.values_list("contents", "arrays").get(pk=snapshot_id)
    topics, queries = ({fields["id"]: fields for fields in contents[kind]} for kind in ("topics", "queries"))
    said, listed = SAID_BEFORE_GRADES | contents["said"], contents["tables"]
    scale = said["threshold"], len(said["scale"]) - 1
    with np.load(BytesIO(archive)) as arrays:
        parts = _split(arrays, listed) if "sizes" in arrays else _by_topic(arrays, listed)
    truths = {pk: Truth(*stated) for pk, *stated in contents.get("truths", ())}
    tables = [
        TopicTable(pk, *lists, *part, *scale, topics[pk]["title"], 0, truths.get(pk, NO_TRUTH))  # type: ignore[call-arg]
        for (pk, *lists), part in zip(listed, parts, strict=True)
    ]
    frozen = contents.get("estimates") or {"measures": {}}
    by_measure = frozen.get("measures", {"MAP": frozen})
    estimates = {name: StudyEstimates.unpacked(values) for name, values in by_measure.items()}
    return Thawed(contents, topics, queries, blocks_of(tables), estimates)


def _split(arrays: Any, listed: list[Any]) -> Sequence[tuple[np.ndarray, ...]]:
    images, labelled, grades = (arrays[kind] for kind in ARRAYS)
    parts, result, label = [], 0, 0
    for (_, runs, _, queries, _), (depth, labels) in zip(listed, arrays["sizes"].tolist(), strict=True):
        ranked = images[result : (result := result + len(runs) * len(queries) * depth)]
        own = slice(label, label := label + labels)
        parts.append((ranked.reshape(len(runs), len(queries), depth), labelled[own], grades[own]))
    return parts


def _by_topic(arrays: Any, listed: list[Any]) -> Sequence[tuple[np.ndarray, ...]]:
    """Snapshots from before grades hold three arrays for each topic."""
    return [
        (arrays[f"images{pk}"], arrays[f"labelled{pk}"], arrays[f"relevant{pk}"].astype(np.int8))
        for pk, *_ in listed
    ]
