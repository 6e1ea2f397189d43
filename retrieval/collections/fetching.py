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
from cbir_common.jobs.models import ACTIVE, Job
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from retrieval.collections import blobs, hosts
from retrieval.collections.http import Client
from retrieval.collections.models import Blob, Collection, Image

AT_ONCE = 8
BATCH = 64
TURN_SECONDS = 10
"""After this long the job lets others have its worker."""
HAS_URL = Q(address__istartswith="http://") | Q(address__istartswith="https://")


def want(images: QuerySet[Image], user: User | None = None) -> int:
    """Has the awaited pictures of these images fetched. Where there are none, it costs one read."""
    return _want(images.filter(blob=None, problem="", wanted=False), user)


def retry(images: QuerySet[Image], user: User | None = None) -> int:
    """Tries again for those of these images whose pictures could not be fetched, or whose job has stopped."""
    return _want(images.filter(HAS_URL, Q(problem__gt="") | Q(wanted=True), blob=None), user)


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


def queue_fetch(collection: Collection, user: User | None = None) -> Job:
    title, params = f"Fetch pictures for {collection.name}", {"collection_id": collection.pk}
    key = f"fetch:{collection.pk}"
    return enqueue(fetch_wanted, title, params, queue="bulk", scope=collection.scope, owner=user, key=key)


def fetch_wanted(work: Work, collection_id: int) -> None:
    # Taking turns keeps the number of requests to a host at AT_ONCE, however many workers there are.
    earlier = Job.objects.filter(
        scope=work.job.scope, kind=work.job.kind, state__in=ACTIVE, pk__lt=work.job.pk
    )
    if other := earlier.last():
        work.wait(other)
    wanted = Image.objects.filter(collection=collection_id, wanted=True).order_by("pk")
    done, turn_ends = work.job.done, time.monotonic() + TURN_SECONDS
    work.progress(done, total := done + wanted.count())
    with _clients() as clients, ThreadPoolExecutor(AT_ONCE) as threads:
        while batch := list(wanted.values_list("pk", "address")[:BATCH]):
            addresses = list({address for _, address in batch})
            fetched = threads.map(_fetch, addresses, [clients] * len(addresses))
            outcomes = dict(zip(addresses, fetched, strict=True))
            with work.transaction():
                _record(batch, outcomes)
                work.progress(done := done + len(batch), max(done, total))
            if time.monotonic() > turn_ends:
                work.wait()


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


def _record(batch: Sequence[tuple[int, str]], outcomes: dict[str, Blob | str]) -> None:
    stored = {blob.digest: blob for blob in outcomes.values() if isinstance(blob, Blob)}
    Blob.objects.bulk_create([stored[digest] for digest in sorted(stored)], ignore_conflicts=True)
    for image_id, address in batch:
        outcome = outcomes[address]
        change = {"blob": outcome} if isinstance(outcome, Blob) else {"problem": outcome}
        # An import may have given it another address meanwhile. It then stays wanted.
        Image.objects.filter(pk=image_id, address=address, wanted=True).update(wanted=False, **change)
