"""Fetching the pictures behind addresses, once somebody needs them. One job a collection does it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import enqueue, under_way
from cbir_common.jobs.work import Work
from retrieval.collections import blobs, hosts, pictures
from retrieval.collections.http import Client
from retrieval.collections.models import Blob, Collection, Image

AT_ONCE = 8
BATCH = 32
TURN_SECONDS = 10
"""After this long the job lets others have its worker."""
SCHEMES = ("http://", "https://")
HAS_URL = Q(*(Q(address__istartswith=scheme) for scheme in SCHEMES), _connector=Q.OR)


def want(images: QuerySet[Image], user: User | None = None) -> int:
    """Has the awaited pictures of these images fetched. Where there are none, it costs one read."""
    return _want(images.filter(blob=None, problem="", wanted=False), user)


def retry(images: QuerySet[Image], user: User | None = None) -> int:
    """Tries again for those of these images whose pictures could not be fetched, or whose job has stopped."""
    return _want(images.filter(HAS_URL, Q(problem__gt="") | Q(wanted=True), blob=None), user)


def retry_host(address: str, user: User | None = None) -> int:
    """For a host that has just been listed: the pictures that were refused for being there."""
    return retry(Image.objects.filter(problem__gt="", problem__contains=f" {address}, "), user)


def a_failure(collection_id: int) -> str:
    """Why some picture could not be fetched, if any. Millions may have been given none, so it reads a few."""
    problems = pictures.failed(collection_id).values_list("address", "problem")[:1000]
    return next((why for address, why in problems if address.lower().startswith(SCHEMES)), "")


def _want(images: QuerySet[Image], user: User | None) -> int:
    by_collection = defaultdict(list)
    for collection_id, image_id in images.order_by().values_list("collection", "pk").iterator(20_000):
        by_collection[collection_id].append(image_id)
    for collection in Collection.objects.filter(pk__in=by_collection):
        for some in batched(by_collection[collection.pk], 2000):
            with transaction.atomic():
                Image.objects.filter(pk__in=some, blob=None).update(wanted=True, problem="")
                queue_fetch(collection, user)
    return sum(map(len, by_collection.values()))


def queue_fetch(collection: Collection, user: User | None = None, everything: bool = False) -> Job:
    """With `everything`, the pictures that nobody has asked for follow the wanted ones."""
    title = f"Fetch {'all pictures' if everything else 'pictures'} for {collection.name}"
    params, key = (
        {"collection_id": collection.pk, "everything": everything},
        f"fetch:{collection.pk}:{everything}",
    )
    if everything and (job := under_way(key)):
        return job
    return enqueue(fetch_wanted, title, params, queue="bulk", scope=collection.scope, owner=user, key=key)


def take_turns(work: Work) -> None:
    """Waits for the collection's earlier jobs of this kind."""
    if other := work.earlier.last():
        work.wait(other)


def fetch_wanted(work: Work, collection_id: int, everything: bool = False) -> None:
    take_turns(work)  # which keeps the requests to a host at AT_ONCE, however many workers there are
    wanted = Image.objects.filter(collection=collection_id, wanted=True).order_by("pk")
    rest = pictures.awaited(collection_id) if everything else Image.objects.none()
    done, turn_ends = work.job.done, time.monotonic() + TURN_SECONDS
    work.progress(done, total := done + (rest if everything else wanted).count())
    with _clients() as clients, ThreadPoolExecutor(AT_ONCE) as threads:
        while batch := _next(wanted) or _next(rest):
            addresses = list({address for _, address in batch})
            fetched = threads.map(_fetch, addresses, [clients] * len(addresses))
            outcomes = dict(zip(addresses, fetched, strict=True))
            with work.transaction():
                _record(collection_id, batch, outcomes)
                work.progress(done := done + len(batch), max(done, total))
            if time.monotonic() > turn_ends:
                work.wait()


def _next(images: QuerySet[Image]) -> list[tuple[int, str]]:
    return list(images.values_list("pk", "address")[:BATCH])


@contextmanager
def _clients() -> Iterator[SimpleQueue[Client]]:
    listed, idle = hosts.listed(), SimpleQueue[Client]()
    for _ in range(AT_ONCE):
        idle.put(Client(listed))
    try:
        yield idle
    finally:
        while not idle.empty():
            idle.get().close()


def _fetch(address: str, clients: SimpleQueue[Client]) -> Blob | str:
    """The stored picture, or why there is none."""
    client = clients.get()
    try:
        content = client.download(address)
    except InputError as error:
        return str(error)
    finally:
        clients.put(client)
    try:
        return blobs.write(content, blobs.digest_of(content))
    except InputError as error:
        return f"The file at its address cannot be used: {error}."


def _record(collection_id: int, batch: Sequence[tuple[int, str]], outcomes: dict[str, Blob | str]) -> None:
    stored = {blob.digest: blob for blob in outcomes.values() if isinstance(blob, Blob)}
    Blob.objects.bulk_create([stored[digest] for digest in sorted(stored)], ignore_conflicts=True)
    for image_id, address in batch:
        outcome = outcomes[address]
        change = {"blob": outcome} if isinstance(outcome, Blob) else {"problem": outcome}
        # An import may have given it another address meanwhile. It then stays wanted.
        Image.objects.filter(pk=image_id, address=address, blob=None).update(wanted=False, **change)
    pictures.arrived(collection_id, [pk for pk, address in batch if isinstance(outcomes[address], Blob)])
