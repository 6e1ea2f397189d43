"""A large collection with `classic` indexes of synthetic vectors, made in seconds for timing pages.

    collection_id = add_large_collection(site, 100_000)

Images are named `group-007/001234.jpg`, and those of one folder lie near each other in every index, with
much overlap. Their files are links to a few hundred small pictures, to which the descriptors are really
fitted, so thumbnails and uploaded queries work. With `stored_features`, each image also has its picture's
features on disk, in the shards that indexing leaves: 6 kB an image, which only extending an index reads.
"""

import hashlib
import os
from io import BytesIO

import numpy as np
from PIL import Image as Pictures

from benchmarks import synthetic
from benchmarks.site import Site

PICTURES = 300
GROUPS = 100
NOISE = 2.5


def add_large_collection(
    site: Site, count: int = 100_000, name: str = "large", stored_features: bool = False
) -> int:
    call = f"build({count}, {name!r}, {stored_features})"
    return int(site.python(f"from benchmarks.large_collection import build\nprint({call})"))


def picture_bytes(seed: int, size: tuple[int, int] = (192, 128)) -> bytes:
    random = np.random.default_rng(seed)
    blotches = random.normal(random.uniform(40, 215, 3), 50, (*random.integers(3, 40, 2), 3))
    Pictures.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize(size).save(file := BytesIO(), "JPEG")
    return file.getvalue()


def build(count: int, name: str, stored_features: bool) -> int:
    """Runs inside the site, and returns the collection's id."""
    from django.db import transaction

    from cbir_common.batches import batched
    from retrieval.collections import blobs
    from retrieval.collections.models import Blob, Collection, Image, blob_path
    from retrieval.engine import descriptors, methods, picture, storage
    from retrieval.indexes import store
    from retrieval.indexes.building import EXTRACT_BATCH
    from retrieval.indexes.models import Index

    real = [blobs.write(content, blobs.digest_of(content)) for content in map(picture_bytes, range(PICTURES))]
    groups = synthetic.clusters(count, GROUPS)
    digests = [hashlib.sha256(f"{name} {number}".encode()).hexdigest() for number in range(count)]
    images_folder, sources = real[0].path.parent.parent, [str(blob.path) for blob in real]
    for prefix in {digest[:2] for digest in digests}:
        blob_path(prefix).parent.mkdir(exist_ok=True)
    for number, digest in enumerate(digests):
        os.link(sources[number % PICTURES], f"{images_folder}/{digest[:2]}/{digest}")
    with transaction.atomic():
        collection = Collection.objects.create(name=name, image_count=count)
        Blob.objects.bulk_create(Blob(digest, 192, 128, real[0].size) for digest in sorted(digests))
        Image.objects.bulk_create(
            Image(None, collection.pk, f"group-{group:03}/{number:06}.jpg", digest)
            for number, (group, digest) in enumerate(zip(groups.tolist(), digests, strict=True))
        )
    ids = store.image_ids(collection.pk, store.last_image(collection.pk))
    for seed, descriptor in enumerate(map(descriptors.get, methods.parse("classic").descriptors)):
        features = descriptor.extractor.extract([picture.decode(blob.path) for blob in real])
        if stored_features:
            stored = store.feature_store(collection.pk, descriptor.extractor)
            for rows in batched(range(count), EXTRACT_BATCH):
                stored.add(ids[rows], [features[row % PICTURES] for row in rows])
        fitted = descriptor.fit(features)
        index = Index(
            collection=collection,
            descriptor=descriptor.name,
            version=1,
            recipe=store.recipe(descriptor.name),
            fit_key="1-synthetic",
            fitted_on=count,
            last_image=int(ids[-1]),
            image_count=count,
        )
        dimensions = descriptor.encode(features[:1], fitted).shape[1]
        vectors = synthetic.clustered(groups, GROUPS, dimensions, seed, NOISE)
        storage.write(index.fitted_folder, fitted)
        storage.write(index.vectors_folder, {"ids": ids, "vectors": vectors})
        store.publish(index, transaction.atomic())
    return collection.pk
