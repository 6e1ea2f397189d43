"""A study to look at on the first start, cut from the photos that ship inside scikit-image."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from random import Random
from typing import Any

from PIL import Image, ImageEnhance, ImageOps

from cbir_site.packages import package_folder
from judging.judgments.recording import import_labels
from judging.runs.services import queue_runs
from judging.studies.models import Query, Study
from judging.studies.queries import add_queries
from judging.studies.services import create_study
from judging.studies.topics import create_topic
from retrieval.collections import blobs, uploads
from retrieval.collections.ingest import ingest_paths
from retrieval.collections.models import Collection
from retrieval.collections.services import create_collection
from retrieval.engine.picture import decode
from retrieval.files import replacing
from retrieval.jobs.models import Job, State
from retrieval.jobs.services import enqueue, kind_of
from retrieval.jobs.work import Work

NAME = "Demo"
ABOUT = (
    "A demonstration. Its images are seeded random views of the sample photos that ship inside scikit-image. "
    "Its labels come from no assessor: they follow from the photo that each view was cut from. "
    "The topic “Motorcycle” is left for you to judge."
)
VIEWS_PER_PHOTO = 26
QUERIES_PER_TOPIC = 4
METHODS = ("color", "texture", "shape", "classic")
TO_JUDGE = "Motorcycle"
TOPICS = {
    "Astronaut": (["astronaut.png"], "Any part of the portrait of an astronaut: face, suit, flag or model."),
    "Cat": (["chelsea.png"], "Any part of a cat, however close or discoloured."),
    "Coffee": (["coffee.png"], "A cup of coffee, its saucer or its spoon."),
    "Deep space": (["hubble_deep_field.jpg"], "Galaxies or stars on a black sky. A rocket does not count."),
    "Ground": (["grass.png", "gravel.png"], "Grass or gravel seen from above. Brickwork does not count."),
    TO_JUDGE: (
        ["motorcycle_left.png", "motorcycle_right.png"],
        "Any part of a motorcycle shows: a wheel, the engine, the tank or the seat, in any colour.",
    ),
}
OTHER_PHOTOS = ["brick.png", "camera.png", "coins.png", "ihc.png", "moon.png", "retina.jpg", "rocket.jpg"]


def queue_demo() -> None:
    if not Job.objects.filter(kind=kind_of(build)).exists():
        enqueue(build, "Build the demo", {}, scope="site")


def _views(file_name: str, purpose: str, count: int) -> Iterator[bytes]:
    photo = decode(package_folder("skimage") / "data" / file_name, 600)
    chance = Random(f"{file_name} {purpose}")
    for _ in range(count):
        turned = photo.rotate(chance.uniform(-10, 10), Image.Resampling.BILINEAR)
        width = chance.uniform(0.35, 0.8) * min(photo.size)
        height = width * 0.75
        margin = 0.09 * min(photo.size)  # keeps the corners that turning empties out of view
        left = chance.uniform(margin, photo.width - margin - width)
        top = chance.uniform(margin, photo.height - margin - height)
        view = turned.resize((320, 240), box=(left, top, left + width, top + height))
        view = ImageOps.mirror(view) if chance.random() < 0.5 else view
        view = ImageEnhance.Color(view).enhance(chance.uniform(0.1, 1.4))
        view = ImageEnhance.Brightness(view).enhance(chance.uniform(0.7, 1.3))
        view.save(encoded := BytesIO(), "JPEG", quality=88)
        yield encoded.getvalue()


def build(work: Work) -> dict[str, Any]:
    """Each step is one transaction and one wait, so the job picks up wherever it was stopped."""
    collection = Collection.objects.filter(name=NAME, description=ABOUT).first() or _start_collection(work)
    _wait_for_all(work, collection.scope)
    uploads.discard(NAME)
    study = collection.studies.order_by("pk").first() or _start_study(work, collection)
    _wait_for_all(work, study.scope)
    with work.transaction():
        for topic in study.topics.filter(title__in=TOPICS).exclude(title=TO_JUDGE):
            folders = tuple(f"{Path(name).stem}/" for name in TOPICS[topic.title][0])
            known = {pk: name.startswith(folders) for pk, name in study.images.values_list("pk", "name")}
            import_labels(topic, known, "known by construction")
        work.finish()
    return {}


def _wait_for_all(work: Work, scope: str) -> None:
    if job := Job.objects.filter(scope=scope).exclude(state=State.DONE).first():
        work.wait(job)


def _start_collection(work: Work) -> Collection:
    folder = uploads.folder_of(NAME)
    for file_name in [*(name for names, _ in TOPICS.values() for name in names), *OTHER_PHOTOS]:
        for number, view in enumerate(_views(file_name, "collection", VIEWS_PER_PHOTO), 1):
            with replacing(folder / Path(file_name).stem / f"{number:02}.jpg", durable=False) as file:
                file.write(view)
    with work.transaction():
        collection = create_collection(NAME, description=ABOUT)
        ingest_paths(collection, [folder])
    return collection


def _start_study(work: Work, collection: Collection) -> Study:
    pictures = {
        title: [blobs.keep(view) for view in _views(names[0], "queries", QUERIES_PER_TOPIC)]
        for title, (names, _) in TOPICS.items()
    }
    with work.transaction():
        study = create_study("Demo: colour, texture or shape?", collection, None, description=ABOUT)
        drafts = []
        for title, (_, criteria) in TOPICS.items():
            topic = create_topic(study, title, criteria)
            drafts += [
                Query(topic=topic, name=f"view {n}", blob=blob) for n, blob in enumerate(pictures[title], 1)
            ]
        add_queries(study, drafts, None)
        queue_runs(study, METHODS, None)
    return study
