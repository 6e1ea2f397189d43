"""The demo's first study: which built-in method finds the other prints of a photo?"""

import math
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from cbir_common.jobs.work import Work
from cbir_site.demo.sources import JUDGE, Source, stored
from cbir_site.packages import package_folder
from judging.judgments.recording import import_labels
from judging.runs.services import queue_runs
from judging.setup.queries import add_queries
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.studies.models import Query, Question, Study
from retrieval.collections.catalogue import Record
from retrieval.engine.picture import decode


class Photo(NamedTuple):
    package: str
    path: str
    shows: str
    credit: str
    centre: tuple[float, float] = (0.5, 0.5)
    """Where its subject is, as fractions of its width and height."""


PHOTOS = {
    "Flower": Photo("sklearn", "datasets/images/flower.jpg", "a flower", "vultilion on Flickr, CC BY 2.0"),
    "Coffee": Photo("skimage", "data/coffee.png", "a cup of coffee", "Rachel Michetti, CC0", (0.5, 0.3)),
    "Pagoda": Photo(
        "sklearn", "datasets/images/china.jpg", "a pagoda", "danielbuechele on Flickr, CC BY 2.0", (0.2, 0.35)
    ),
    "Astronaut": Photo("skimage", "data/astronaut.png", "an astronaut", "NASA, public domain", (0.4, 0.05)),
    "Rocket": Photo("skimage", "data/rocket.jpg", "a rocket", "SpaceX, public domain", (0.5, 0.85)),
    "Photographer": Photo(
        "skimage", "data/camera.png", "a man with a camera", "Lav Varshney, CC0", (0.4, 0.2)
    ),
    "Coins": Photo("skimage", "data/coins.png", "coins", "Brooklyn Museum, no known restrictions"),
    "Galaxies": Photo("skimage", "data/hubble_deep_field.jpg", "galaxies", "NASA, public domain"),
    "Cat": Photo("skimage", "data/chelsea.png", "a cat", "Stéfan van der Walt, CC0"),
}
TO_JUDGE = "Cat"
METHODS = ("color", "color-layout", "shape")
SIZE = (320, 240)
# The middle tone of a print in one ink. None keeps the photo's colours.
TONES = (None, "#a87c4f", None, "#808080", None, "#4a7fb0") * 2
# In degrees. An upright print could be taken for a copy of a query picture, and be left out.
TILTS = (-18, -14, -10, -6, 6, 10, 14, 18)

SOURCE = Source(
    "Demo: photos",
    "Reframed and tinted prints of the sample photos that come with scikit-image and scikit-learn. "
    "Nobody judged the demo's labels: they follow from the photo that each print was made of.\n\n"
    + " ".join(f"{title}: {photo.credit}." for title, photo in PHOTOS.items()),
)
TITLE = "Demo: which search finds the same photo?"
ABOUT = (
    "Start here. See whether colour, layout or shape is best at finding other prints of a photo, and why. "
    f"Then judge the last topic, {TO_JUDGE}, and watch the scores move."
)


def _framed(whole: Image.Image, centre: tuple[float, float], degrees: float, chance: Random) -> Image.Image:
    """A tilted frame around the subject, which stays inside the photo."""
    tilt = math.radians(degrees)
    turn = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])
    reach = np.abs(turn) @ SIZE
    scale = chance.uniform(0.75, 1) * min(whole.size / reach)
    place = np.clip([at + chance.uniform(-0.3, 0.3) for at in centre], 0, 1)
    middle = scale * reach / 2 + place * (whole.size - scale * reach)
    matrix = np.column_stack([scale * turn, middle - scale * turn @ SIZE / 2])
    return whole.transform(SIZE, Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BICUBIC)


def _prints(title: str, tones: Iterable[str | None], tilts: Sequence[int]) -> Iterator[Image.Image]:
    photo, chance = PHOTOS[title], Random(f"{title} {tilts}")
    whole = decode(package_folder(photo.package) / photo.path, 480)
    for tone in tones:
        made = _framed(whole, photo.centre, chance.choice(tilts), chance)
        made = ImageOps.mirror(made) if chance.random() < 0.5 else made
        if tone:
            yield ImageOps.colorize(made.convert("L"), "black", "white", tone)
        else:
            yield ImageEnhance.Color(made).enhance(chance.uniform(0.75, 1.2))


def make(work: Work) -> Study:
    records, queries = {}, {}
    for title, tone in zip(PHOTOS, TONES[1:], strict=False):
        # Two upright query pictures: one in the photo's own colours, and one that varies by topic.
        pictures = [*_prints(title, [None, tone], [0]), *_prints(title, TONES, TILTS)]
        digests = [stored(picture) for picture in pictures]
        named = [(f"{title.lower()}-{n:02}.jpg", digest) for n, digest in enumerate(digests, 1)]
        queries[title] = named[:2]
        records[title] = [Record(f"{title.lower()}/{name}", digest=one) for name, one in named[2:]]
    with work.transaction():
        collection, ids = SOURCE.fill(record for some in records.values() for record in some)
        study = create_study(
            TITLE, collection, None, description=ABOUT, question=Question.METHODS, depth=len(TONES)
        )
        drafts = []
        for title, photo in PHOTOS.items():
            topic = create_topic(study, title, f"{photo.shows.capitalize()}, in any colour.")
            drafts += [Query(topic=topic, name=name, blob_id=digest) for name, digest in queries[title]]
            if title != TO_JUDGE:
                own = {record.name for record in records[title]}
                import_labels(topic, {pk: name in own for name, pk in ids.items()}, JUDGE)
        add_queries(study, drafts, None)
        queue_runs(study, METHODS, None)
    return study
