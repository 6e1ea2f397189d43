"""Two studies to look at on the first start, cut from the photos that ship inside scikit-image."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from random import Random
from typing import Any

from PIL import Image, ImageEnhance, ImageOps

from cbir_common.files import replacing
from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.services import enqueue, kind_of
from cbir_common.jobs.work import Work
from cbir_site.packages import package_folder
from judging.judgments.recording import import_labels
from judging.runs.services import queue_runs
from judging.setup.queries import add_queries
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.studies.models import Kind, Query, Study
from retrieval.collections import blobs, uploads
from retrieval.collections.models import Collection
from retrieval.collections.services import create_collection
from retrieval.engine.picture import decode
from retrieval.ingest.ingest import ingest_paths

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
COINS = "Demo coins"
ABOUT_COINS = (
    "A demonstration. Coins from a photo inside scikit-image are pasted on its photos of the ground, "
    "so their outlines are known by construction. Three images are left for you to draw."
)
COIN_SCENES = 18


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
        yield _jpeg(ImageEnhance.Brightness(view).enhance(chance.uniform(0.7, 1.3)))


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(encoded := BytesIO(), "JPEG", quality=88)
    return encoded.getvalue()


def build(work: Work) -> dict[str, Any]:
    """Each step is one transaction and one wait, so the job picks up wherever it was stopped."""
    collection = _collection(work, NAME, ABOUT, _view_files())
    study = collection.studies.order_by("pk").first() or _start_study(work, collection)
    coins = _collection(work, COINS, ABOUT_COINS, _coin_files())
    region_study = coins.studies.order_by("pk").first() or _start_region_study(work, coins)
    _wait_for_all(work, region_study.scope)
    _wait_for_all(work, study.scope)
    with work.transaction():
        for topic in study.topics.filter(title__in=TOPICS).exclude(title=TO_JUDGE):
            folders = tuple(f"{Path(name).stem}/" for name in TOPICS[topic.title][0])
            known = {pk: name.startswith(folders) for pk, name in study.images.values_list("pk", "name")}
            import_labels(topic, known, "known by construction")
        work.finish()
    return {}


def _wait_for_all(work: Work, scope: str) -> None:
    if job := Job.objects.filter(scope=scope).exclude(state=JobState.DONE).first():
        work.wait(job)


def _view_files() -> Iterator[tuple[str, bytes]]:
    for file_name in [*(name for names, _ in TOPICS.values() for name in names), *OTHER_PHOTOS]:
        for number, view in enumerate(_views(file_name, "collection", VIEWS_PER_PHOTO), 1):
            yield f"{Path(file_name).stem}/{number:02}.jpg", view


def _coin_files() -> Iterator[tuple[str, bytes]]:
    from cbir_site import demo_coins  # loads OpenCV, which `serve` does without

    for name, scene, _ in demo_coins.scenes(COIN_SCENES):
        yield name, _jpeg(scene)


def _collection(work: Work, name: str, about: str, files: Iterator[tuple[str, bytes]]) -> Collection:
    if not (collection := Collection.objects.filter(name=name, description=about).first()):
        folder = uploads.folder_of(name)
        for file_name, data in files:
            with replacing(folder / file_name, durable=False) as file:
                file.write(data)
        with work.transaction():
            collection = create_collection(name, description=about)
            ingest_paths(collection, [folder])
    _wait_for_all(work, collection.scope)
    uploads.discard(name)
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


def _start_region_study(work: Work, collection: Collection) -> Study:
    from cbir_site import demo_coins
    from judging.regions.importing import queue_import

    scenes = list(demo_coins.scenes(COIN_SCENES))
    truth = demo_coins.coco({name: outlines for name, _, outlines in scenes[:-3]})
    runs = {
        title: demo_coins.coco({name: detect(scene) for name, scene, _ in scenes})
        for title, detect in demo_coins.DETECTORS.items()
    }
    with work.transaction():
        study = create_study(
            "Demo: where are the coins?", collection, None, kind=Kind.REGIONS, description=ABOUT_COINS
        )
        create_topic(study, demo_coins.CLASS, "Each coin, out to its rim.")
        queue_import(study, {"truth.json": truth}, "known by construction", False, None)
        for title, found in runs.items():
            queue_import(study, {f"{title}.json": found}, title, True, None)
    return study
