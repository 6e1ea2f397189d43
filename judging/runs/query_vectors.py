"""Asking a study's queries, with the vectors that were imported for them where there are any."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet

from cbir_common.errors import InputError
from cbir_common.wording import counted, some
from judging.runs.models import QueryVectors
from judging.studies.models import Query, Study
from retrieval.collections.models import Image
from retrieval.engine import methods, storage
from retrieval.engine.methods import IMPORTED
from retrieval.indexes.models import Index
from retrieval.search.inputs.query_inputs import QueryInput

ADVICE = "Import vectors for all of the queries on the Runs page."


def input_of(query: Query) -> QueryInput:
    blobs = (query.blob,) if query.blob else ()
    return QueryInput(blobs=blobs, text=query.text, region=query.region and tuple(query.region))


@dataclass(frozen=True)
class Imported:
    """One import of the images' vectors, as a study has it."""

    descriptor: str
    version: int
    fingerprint: str = ""
    """That of the queries' vectors, if there are any."""
    outdated: bool = False

    @property
    def summary(self) -> str:
        if self.outdated:
            return "Your own vectors. Those of the images were replaced after those of the queries."
        return "Your own vectors, for the images" + (" and the queries." if self.fingerprint else ".")


def imported_for(study: Study) -> dict[str, Imported]:
    """By descriptor, for each import of the study's collection."""
    indexes = Index.objects.filter(collection=study.collection_id, descriptor__startswith=IMPORTED)
    found = {name: Imported(name, version) for name, version in indexes.values_list("descriptor", "version")}
    for row in study.query_vectors.filter(descriptor__in=found):
        one = found[row.descriptor]
        outdated = row.index_version != one.version
        found[row.descriptor] = replace(one, fingerprint=row.fingerprint, outdated=outdated)
    return found


@dataclass(frozen=True)
class Given:
    """What a study holds for the imported descriptors of one method, at one moment."""

    study: Study
    imports: Sequence[Imported]

    @property
    def provenance(self) -> dict[str, Any]:
        used = {one.descriptor: one.fingerprint for one in self.imports if one.fingerprint}
        return {"query_vectors": used} if used else {}

    def require(self, queries: QuerySet[Query]) -> None:
        """Without vectors of their own, only whole images of the collection can ask."""
        for one in self.imports:
            if one.fingerprint:
                held = set(self._arrays(one)["ids"].tolist())
                lacking = [name for pk, name in queries.values_list("pk", "name") if pk not in held]
            else:
                own = Image.objects.filter(collection=self.study.collection_id, blob=OuterRef("blob"))
                others = queries.filter(~Exists(own) | Q(region__isnull=False) | ~Q(text=""))
                lacking = list(others.values_list("name", flat=True))
            if lacking:
                raise InputError(
                    f"{one.descriptor} has no vector for {counted(len(lacking), 'query')}: "
                    f"{some([f'“{name}”' for name in lacking])}. {ADVICE}"
                )

    def asks(self, queries: Sequence[Query]) -> list[QueryInput]:
        self.require(Query.objects.filter(pk__in=[query.pk for query in queries]))
        stored = {one.descriptor: self._arrays(one) for one in self.imports if one.fingerprint}

        def vectors(query: Query) -> dict[str, Any]:
            return {name: one["vectors"][one["ids"].searchsorted([query.pk])] for name, one in stored.items()}

        return [replace(input_of(query), vectors=vectors(query)) for query in queries]

    def _arrays(self, one: Imported) -> storage.Arrays:
        if one.outdated:
            raise InputError(
                f"The images' vectors of {one.descriptor} were replaced after those of the queries, "
                f"and the two may be of different models. {ADVICE}"
            )
        row = QueryVectors(study=self.study, descriptor=one.descriptor, fingerprint=one.fingerprint)
        return storage.read(row.folder)


def of(study: Study, method: str) -> Given:
    names = [name for name in methods.parse(method).descriptors if name.startswith(IMPORTED)]
    return Given(study, [one for name, one in imported_for(study).items() if name in names] if names else [])


def hand_on(source: Study, study: Study, twins: Mapping[int, int]) -> None:
    """To a study that was made from `source`. `twins` has the new id of each query that it took."""
    for row in source.query_vectors.exclude(descriptor__in=study.query_vectors.values("descriptor")):
        arrays = storage.read(row.folder)
        ids = np.array([twins.get(pk, 0) for pk in arrays["ids"].tolist()])
        kept = ids.argsort()[np.count_nonzero(ids == 0) :]
        row.pk, row.study = None, study
        storage.write(row.folder, {"ids": ids[kept], "vectors": arrays["vectors"][kept]})
        row.save()
