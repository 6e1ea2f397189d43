"""Asking for indexes, and telling what state they are in."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from django.contrib.auth.models import User

from cbir_common.errors import InputError
from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.services import enqueue, kind_of, under_way
from cbir_common.wording import counted
from retrieval.collections import pictures
from retrieval.collections.models import Collection
from retrieval.engine import descriptors, methods
from retrieval.engine.methods import IMPORTED, Method
from retrieval.indexes import building, store
from retrieval.indexes.distances.searching import methods_in_use
from retrieval.indexes.models import Index
from retrieval.indexes.opening import is_complete

IMPORTED_SUMMARY = "Vectors that were computed elsewhere."


def ensure_indexes(
    collection: Collection, wanted: Method | str | Sequence[str], user: User | None = None
) -> Job | None:
    """The job that brings a method, or each of several, up to date. None if nothing is to be done."""
    if isinstance(wanted, str):
        wanted = methods.parse(wanted)
    method = wanted if isinstance(wanted, Method) else None
    named = [method] if method else [methods.parse(text) for text in wanted]  # type: ignore[union-attr]
    for each in named:
        each.check()
    names = sorted({name for each in named for name in each.descriptors})
    imported = all(name.startswith(IMPORTED) for name in names)
    if not imported:
        pictures.require_fetched(collection, "A built-in method")
    if not (last := store.last_image(collection.pk)) and not (imported and collection.images.exists()):
        missing = "pictures" if collection.images.exists() else "images"
        raise InputError(f"“{collection.name}” has no {missing} yet. Add some first.")
    indexes = store.usable_indexes(collection.pk, names)
    for name in names:
        _check_available(name, indexes)
    behind = [
        name
        for name in names
        if not name.startswith(IMPORTED) and (name not in indexes or indexes[name].last_image < last)
    ]
    if not behind and all(is_complete(collection.pk, each) for each in named):
        return None
    spellings = sorted({str(each) for each in named})
    key = f"index:{collection.pk}:{last}:{store.fingerprint(spellings)}"
    return under_way(key) or enqueue(
        building.build,
        f"Index {collection.name} by {', '.join(dict.fromkeys(map(_without_tolerances, named)))}",
        {"collection_id": collection.pk, "spellings": spellings, "last": last},
        scope=collection.scope,
        owner=user,
        key=key,
    )


def update_indexes(collection: Collection, wanted: Sequence[str], user: User | None = None) -> Job | None:
    """For a person who asks for indexes. None means that they hold every image."""
    if job := ensure_indexes(collection, wanted, user):
        return job
    names = {name for text in wanted for name in methods.parse(text).descriptors}
    for status in statuses(collection):
        if status.name in names and status.imported and status.behind:
            raise InputError(
                f"{status.name} has no vector for {counted(status.behind, 'image')}, and Relevue cannot "
                "compute imported vectors. Import them again, for all images, on the Indexes page."
            )
    return None


def _without_tolerances(method: Method) -> str:
    return str(Method(tuple(replace(part, tolerance=None) for part in method.parts), method.rerank))


def _check_available(name: str, indexes: dict[str, Index]) -> None:
    if name.startswith(IMPORTED):
        if name not in indexes:
            raise InputError(f"The collection has no vectors named {name}. Import them on its Indexes page.")
    elif advice := descriptors.get(name).missing():
        raise InputError(advice)


def extend_indexes(collection: Collection, user: User | None = None) -> Job | None:
    """Takes new images into every index that the collection has, and into what methods derived from them."""
    if pictures.awaited(collection.pk).exists():
        return None
    indexes = [status.index for status in statuses(collection) if status.index and status.buildable]
    names = [name for index in indexes for name in (index.descriptor, *methods_in_use(index))]
    built = {index.descriptor for index in indexes}
    names += [str(method) for method in _methods_built(collection) if built.issuperset(method.descriptors)]
    return ensure_indexes(collection, names, user) if names else None


def _methods_built(collection: Collection) -> Iterator[Method]:
    finished = Job.objects.filter(scope=collection.scope, state=JobState.DONE, kind=kind_of(building.build))
    for spelling in {
        text for params in finished.values_list("params", flat=True) for text in params["spellings"]
    }:
        with suppress(InputError):  # its descriptor's package may be gone
            yield methods.parse(spelling)


@dataclass(frozen=True)
class Status:
    name: str
    summary: str
    index: Index | None
    usable: bool
    behind: int
    """How many of the collection's images it lacks."""
    missing: str | None = None

    @property
    def imported(self) -> bool:
        return self.name.startswith(IMPORTED)

    @property
    def buildable(self) -> bool:
        return not (self.imported or self.missing)


def statuses(collection: Collection) -> list[Status]:
    """Every descriptor, then the imported vectors."""
    indexes = {index.descriptor: index for index in collection.indexes.all()}
    unobtainable = pictures.failed(collection.pk).count() if indexes else 0

    def status(name: str, summary: str, missing: str | None = None) -> Status:
        index = indexes.get(name)
        usable = index is not None and store.is_usable(index)
        behind = collection.image_count - (index.image_count if index and usable else 0)
        if usable and not name.startswith(IMPORTED):
            behind -= unobtainable
        return Status(name, summary, index, usable, max(behind, 0), missing)

    known = (descriptors.get(name) for name in descriptors.names())
    return [
        *(status(descriptor.name, descriptor.summary, descriptor.missing()) for descriptor in known),
        *(status(name, IMPORTED_SUMMARY) for name in indexes if name.startswith(IMPORTED)),
    ]
