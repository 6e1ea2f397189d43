"""Importing vectors for a study's queries: a .npy array, and the query id of each of its rows."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from cbir_common.errors import InputError
from cbir_common.trec_ids import decode_id
from cbir_common.wording import counted, some
from judging.evaluation.names import Names
from judging.runs import services as runs
from judging.runs.models import QueryVectors, Run
from judging.setup.outside_ids import query_names
from judging.studies.locks import lock
from judging.studies.models import Study
from retrieval.engine import storage
from retrieval.indexes import importing

ID_COLUMN = {"id": ("query id", "qid", "query number", "query")}


@dataclass(frozen=True)
class Report:
    run: Run
    queries: int
    unused: int
    guessed: list[str]
    """The ids that are not spelled as the study spells them, each with what it was taken for."""

    @property
    def summary(self) -> str:
        parts = [f"{self.run.method} holds vectors for {counted(self.queries, 'query')}."]
        if self.unused:
            parts.append(f"{self.unused:,} of the rows named no query here and went unused.")
        if self.guessed:
            parts.append(f"Ids were read as {some(self.guessed, 2)}.")
        return " ".join([*parts, f"Its run is “{self.run}”."])


def import_query_vectors(
    study: Study,
    name: str,
    vectors: Path,
    ids: Path,
    called: tuple[str, str] | None = None,
    *,
    user: User | None,
) -> Report:
    """Every query needs a row. Other vectors than before make a new run, and the same ones do not."""
    vectors_file, ids_file = called or (str(vectors), str(ids))
    descriptor = importing.descriptor_named(name)
    if not (index := study.collection.indexes.filter(descriptor=descriptor).first()):
        raise InputError(
            f"The collection has no vectors named {descriptor}. Import those of its images first, "
            "on its Indexes page."
        )
    runs.require_queries(study)
    matrix, names = importing.read_matrix(vectors, vectors_file, "query"), query_names(study)
    if matrix.shape[1] != (dimensions := index.recipe["dimensions"]):
        raise InputError(
            f"{vectors_file} has {matrix.shape[1]:,} dimensions, but the images' vectors of {descriptor} "
            f"have {dimensions:,}."
        )
    listed = importing.read_names(ids, ids_file, ID_COLUMN, lambda lines: bool(names.find(lines[0])))
    if len(listed) != len(matrix):
        raise InputError(f"{vectors_file} has {len(matrix):,} rows, but {ids_file} has {len(listed):,} ids.")
    row_of = _rows(listed, names, ids_file)
    wanted = list(runs.active_queries(study).values_list("pk", flat=True))
    if absent := [f"“{names.name_of(pk)}”" for pk in wanted if pk not in row_of]:
        raise InputError(f"{ids_file} lacks {len(absent):,} of the study's queries: {some(absent)}.")

    query_ids, rows = np.array(wanted, np.int64), np.array([row_of[pk] for pk in wanted])
    digest = hashlib.sha256(query_ids.tobytes())
    for block in importing.unit_blocks(matrix, rows, listed, vectors_file):
        digest.update(block.tobytes())
    new = QueryVectors(
        study=study, descriptor=descriptor, index_version=index.version, fingerprint=digest.hexdigest()[:12]
    )
    storage.write(new.folder, {"ids": query_ids, "vectors": importing.unit_blocks(matrix, rows, listed, "")})
    with transaction.atomic():
        _remove(study, descriptor, keep=new.folder)
        new.save()
        [run] = runs.queue_runs(study, [descriptor], user)
    loose = [
        pk for pk in wanted if not {listed[row_of[pk]], decode_id(listed[row_of[pk]])} & {names.name_of(pk)}
    ]
    guessed = [f"{listed[row_of[pk]]} → {names.name_of(pk)}" for pk in loose]
    return Report(run, len(wanted), len(listed) - len(wanted), guessed)


def _rows(listed: list[str], names: Names, source: str) -> dict[int, int]:
    """The row of each query that is named."""
    row_of: dict[int, int] = {}
    for row, text in enumerate(listed):
        found = names.find(text, decode_id(text))
        if len(found) > 1:
            raise InputError(f"{source}: “{text}” could be {names.either(found)}.")
        for pk in found:
            if row_of.setdefault(pk, row) != row:
                raise InputError(f"{source} names the query “{names.name_of(pk)}” more than once.")
    return row_of


@transaction.atomic
def remove_query_vectors(study: Study, name: str) -> None:
    """Runs keep their results. In new ones, a query asks with the vector of its own image again."""
    _remove(study, importing.descriptor_named(name))


def _remove(study: Study, descriptor: str, keep: Path | None = None) -> None:
    lock(study)
    if earlier := study.query_vectors.filter(descriptor=descriptor).first():
        folder = earlier.folder
        earlier.delete()
        if folder != keep:
            transaction.on_commit(lambda: shutil.rmtree(folder, ignore_errors=True))
