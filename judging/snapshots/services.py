"""Freezing a study's labels and runs under a name, and reading them back."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet

from judging.pooling.estimating import Outlook, outlook_of, packed, unpacked
from judging.results.editions import Edition
from judging.results.scores import Board, board_of
from judging.results.tables import TopicTable
from judging.runs.models import Run
from judging.snapshots.models import Snapshot
from judging.studies.models import Query, Study, Topic
from retrieval.errors import InputError

MAX_SNAPSHOTS = 200
RUN_FIELDS = ("id", "study_id", "name", "method", "hue", "provenance")
TOPIC_FIELDS = ("id", "study_id", "title", "criteria", "criteria_version")
QUERY_FIELDS = ("id", "topic_id", "name", "blob_id", "text", "region")
ARRAYS = ("images", "labelled", "relevant")
SAID = ("name", "left_out", "statement", "facts")


def snapshots_of(study: Study) -> QuerySet[Snapshot]:
    return study.snapshots.defer("contents", "arrays")


def freeze(study: Study, name: str, user: User | None, note: str = "") -> Snapshot:
    board = board_of(study)
    edition = Edition(study, board)
    if not (labels := sum(len(table.labelled) for table in board.tables)) or not board.runs:
        raise InputError("There is nothing to freeze yet: a snapshot needs a finished run and some labels.")
    if study.snapshots.count() >= MAX_SNAPSHOTS:
        raise InputError(f"A study holds at most {MAX_SNAPSHOTS} snapshots.")
    asked = [query_id for table in board.tables for query_id in table.query_ids]
    outlook = outlook_of(board, wait=True)
    contents = {
        "estimates": outlook and packed(outlook.estimates),
        "runs": [_fields(run, RUN_FIELDS) for run in board.runs],
        "topics": [_fields(topic, TOPIC_FIELDS) for topic in board.topics],
        "queries": [_fields(edition.queries[query_id], QUERY_FIELDS) for query_id in asked],
        "trec_ids": [edition.trec_ids[query_id] for query_id in asked],
        "tables": [
            [t.topic_id, t.run_ids, t.incomplete_run_ids, t.query_ids, t.own_images] for t in board.tables
        ],
        "said": {name: getattr(edition, name) for name in SAID},
        "near_copies": list(edition.near_copies.items()),
    }
    arrays = {f"{kind}{table.topic_id}": getattr(table, kind) for table in board.tables for kind in ARRAYS}
    np.savez_compressed(archive := BytesIO(), **arrays)
    counts = {"run_count": len(board.runs), "label_count": labels, "judged_share": board.pool_share}
    try:
        with transaction.atomic():
            return study.snapshots.create(
                name=name, note=note, author=user, contents=contents, arrays=archive.getvalue(), **counts
            )
    except IntegrityError:
        raise InputError(f"The study already has a snapshot “{name}”.") from None


def _fields(row: Model, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def edition_of(study: Study, snapshot: Snapshot | None = None) -> Edition:
    if not snapshot:
        return Edition(study, board_of(study))
    board, frozen = _thawed(snapshot.pk, snapshot.created.timestamp())
    edition = Edition(study, board, snapshot)
    for name, value in frozen.items():
        setattr(edition, name, value)
    return edition


@lru_cache(maxsize=8)
def _thawed(snapshot_id: int, created: float) -> tuple[Board, dict[str, Any]]:
    """The board, and the attributes of the edition. `created` tells a reused id apart."""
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
    board = Board([Run(**fields) for fields in contents["runs"]], [], list(topics.values()), tables)
    estimates = contents.get("estimates")
    frozen = contents["said"] | {
        "queries": queries,
        "trec_ids": dict(zip(queries, contents["trec_ids"], strict=True)),
        "outlook": estimates and Outlook.of(board, unpacked(estimates)),
        "as_labelled": "estimates" not in contents,
    }
    if "near_copies" in contents:
        frozen["near_copies"] = dict(contents["near_copies"])
    return board, frozen
