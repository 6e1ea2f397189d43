"""Freezing a study's labels and runs under a name, and reading them back."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet

from cbir_common.errors import InputError
from judging.runs.models import Run
from judging.scoring.estimating import Outlook, outlook_of, packed, unpacked
from judging.scoring.models import Snapshot
from judging.scoring.run_sets import RunSet, run_set_of
from judging.scoring.study_state import StudyState
from judging.scoring.tables import TopicTable
from judging.studies.models import Query, Study, Topic

MAX_SNAPSHOTS = 200
RUN_FIELDS = ("id", "study_id", "name", "method", "hue", "provenance")
TOPIC_FIELDS = ("id", "study_id", "title", "criteria", "criteria_version")
QUERY_FIELDS = ("id", "topic_id", "name", "blob_id", "text", "region")
ARRAYS = ("images", "labelled", "relevant")
SAID = ("name", "left_out", "statement", "facts")


def snapshots_of(study: Study) -> QuerySet[Snapshot]:
    return study.snapshots.defer("contents", "arrays")


def freeze(study: Study, name: str, user: User | None, note: str = "") -> Snapshot:
    run_set = run_set_of(study)
    study_state = StudyState(study, run_set)
    if not (labels := sum(len(table.labelled) for table in run_set.tables)) or not run_set.runs:
        raise InputError("There is nothing to freeze yet: a snapshot needs a finished run and some labels.")
    if study.snapshots.count() >= MAX_SNAPSHOTS:
        raise InputError(f"A study holds at most {MAX_SNAPSHOTS} snapshots.")
    asked = [query_id for table in run_set.tables for query_id in table.query_ids]
    outlook = outlook_of(run_set, wait=True)
    contents: dict[str, Any] = {
        "estimates": outlook and packed(outlook.estimates),
        "runs": [_fields(run, RUN_FIELDS) for run in run_set.runs],
        "topics": [_fields(topic, TOPIC_FIELDS) for topic in run_set.topics],
        "queries": [_fields(study_state.queries[query_id], QUERY_FIELDS) for query_id in asked],
        "trec_ids": [study_state.trec_ids[query_id] for query_id in asked],
        "tables": [
            [t.topic_id, t.run_ids, t.incomplete_run_ids, t.query_ids, t.own_images] for t in run_set.tables
        ],
        "said": {name: getattr(study_state, name) for name in SAID},
        "near_copies": list(study_state.near_copies.items()),
    }
    arrays = {f"{kind}{table.topic_id}": getattr(table, kind) for table in run_set.tables for kind in ARRAYS}
    np.savez_compressed(archive := BytesIO(), **arrays)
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


def study_state_of(study: Study, snapshot: Snapshot | None = None) -> StudyState:
    if not snapshot:
        return StudyState(study, run_set_of(study))
    run_set, frozen = _thawed(snapshot.pk, snapshot.created.timestamp())
    study_state = StudyState(study, run_set, snapshot)
    for name, value in frozen.items():
        setattr(study_state, name, value)
    return study_state


@lru_cache(maxsize=8)
def _thawed(snapshot_id: int, created: float) -> tuple[RunSet, dict[str, Any]]:
    """The run set, and the attributes of the StudyState. `created` tells a reused id apart."""
    contents, archive = Snapshot.objects.values_list("contents", "arrays").get(pk=snapshot_id)
    with np.load(BytesIO(archive)) as arrays:
        tables = [
            TopicTable(*lists, *(arrays[f"{kind}{lists[0]}"] for kind in ARRAYS))
            for lists in contents["tables"]
        ]
    topics = {fields["id"]: Topic(**fields) for fields in contents["topics"]}
    queries = {fields["id"]: Query(**fields) for fields in contents["queries"]}
    for query in queries.values():
        query.topic = topics[query.topic_id]
    run_set = RunSet([Run(**fields) for fields in contents["runs"]], [], list(topics.values()), tables)
    estimates = contents.get("estimates")
    frozen = contents["said"] | {
        "queries": queries,
        "trec_ids": dict(zip(queries, contents["trec_ids"], strict=True)),
        "outlook": estimates and Outlook.of(run_set, unpacked(estimates)),
        "as_labelled": "estimates" not in contents,
    }
    if "near_copies" in contents:
        frozen["near_copies"] = dict(contents["near_copies"])
    return run_set, frozen
