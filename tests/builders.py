"""Small real things for tests to work on."""

from io import BytesIO

import numpy as np
from PIL import Image

from retrieval.collections.ingest import ingest_paths
from retrieval.collections.services import create_collection
from retrieval.jobs.local import run_here
from retrieval.jobs.models import Job
from retrieval.jobs.work import execute

HUES = {"red": (200, 40, 40), "green": (40, 170, 60), "blue": (40, 70, 200)}


def picture_bytes(hue="red", seed=0, size=(96, 72), format="JPEG"):
    """Blotches around one hue, so that pictures of a folder resemble each other and no two are alike."""
    noise = np.random.default_rng([seed, *HUES[hue]]).normal(0, 45, (9, 12, 3))
    picture = Image.fromarray(np.clip(noise + HUES[hue], 0, 255).astype(np.uint8)).resize(size)
    picture.save(buffer := BytesIO(), format)
    return buffer.getvalue()


def picture_folder(folder, each=8, first=0):
    """red/0.jpg, red/1.jpg, ... green/..., blue/..."""
    for hue in HUES:
        (folder / hue).mkdir(parents=True, exist_ok=True)
        for seed in range(first, first + each):
            (folder / hue / f"{seed}.jpg").write_bytes(picture_bytes(hue, seed))
    return folder


def make_collection(folder, owner=None, name="hues"):
    collection = create_collection(name, owner)
    run_here(ingest_paths(collection, [folder], owner))
    collection.refresh_from_db()
    return collection


def run_jobs():
    """Does what the workers would, delayed jobs included, and fails on a failed job."""
    ran = []
    while job := Job.objects.filter(state="queued").order_by("pk").first():
        execute(job.pk)
        ran.append(job.pk)
    assert list(Job.objects.filter(pk__in=ran, state="failed").values_list("error", flat=True)) == []
