"""Small real things for tests to work on."""

from io import BytesIO

import numpy as np
from PIL import Image

from cbir_common.jobs.local import run_here
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.judgments.recording import import_labels
from judging.runs.services import queue_runs
from judging.setup.queries import add_queries
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.studies.models import Query
from judging.upkeep import follow_changed_topics
from retrieval.collections.services import create_collection
from retrieval.ingest.ingest import ingest_paths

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
    follow_changed_topics()
    while job := Job.objects.filter(state="queued").order_by("pk").first():
        execute(job.pk)
        ran.append(job.pk)
    assert list(Job.objects.filter(pk__in=ran, state="failed").values_list("error", flat=True)) == []


def bare_study(collection, owner, queries=2, folders=None, **settings):
    """A topic for each folder, with its first images as queries. No job has run yet."""
    study = create_study(collection.name, collection, owner, **settings)
    images = list(collection.images.order_by("name"))
    drafts = []
    for folder in folders or sorted({image.folder for image in images}):
        topic = create_topic(study, folder, f"It belongs with the {folder} pictures.", owner)
        examples = [image for image in images if image.folder == folder][:queries]
        drafts += [Query(topic=topic, name=image.name, blob_id=image.blob_id) for image in examples]
    add_queries(study, drafts, owner)
    return study


def make_study(collection, owner, methods=("color", "texture"), queries=2, folders=None, **settings):
    """A bare study with a finished run for each method."""
    study = bare_study(collection, owner, queries, folders, **settings)
    if methods:
        queue_runs(study, methods, owner)
    run_jobs()
    return study


def label_by_folder(study):
    """Labels every pooled image as relevant to the topic that is named like its folder."""
    for topic in study.topics.all():
        items = topic.items.filter(pooled=True).select_related("image")
        import_labels(
            topic, {item.image_id: item.image.folder == topic.title for item in items}, "folder names"
        )
