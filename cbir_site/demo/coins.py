"""The demo's region study: coins pasted on the ground, so that their outlines are known."""

import json
from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from cbir_common.jobs.work import Work
from cbir_site.demo.sources import JUDGE, Source, stored
from cbir_site.packages import package_folder
from judging.regions.importing import queue_import
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.studies.models import Kind, Question, Study
from retrieval.collections.catalogue import Record
from retrieval.engine.picture import decode

SOURCE = Source(
    "Demo: coins",
    "Coins pasted on the ground. Nobody drew the demo's outlines: they follow from where each coin lies.\n\n"
    "The photos come with scikit-image. Coins: Brooklyn Museum, no known restrictions. Ground: CC0.",
)
TITLE = "Demo: where are the coins?"
ABOUT = "See what two detectors find, miss and make up. Then outline the coins in the last three pictures."
CLASS = "coin"
SCENES, TO_DRAW = 18, 3
WIDTH, HEIGHT, CELL = 480, 360, 120
# The photos are grey, so each gets a middle tone.
GOLD, GROUNDS = "#b8862b", {"grass.png": "#5f9440", "gravel.png": "#8a8478", "brick.png": "#b0604a"}
# Centre and radius, in coins.png.
COINS = [(46, 260, 26), (334, 44, 27), (154, 50, 21), (244, 264, 23), (300, 262, 23), (212, 192, 22)]


class Outline(NamedTuple):
    points: NDArray[Any]
    score: float = 1.0


def _circle(x: float, y: float, radius: float) -> NDArray[Any]:
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


def _toned(name: str, tone: str) -> Image.Image:
    photo = decode(package_folder("skimage") / "data" / name, None)
    return ImageOps.colorize(photo.convert("L"), "black", "white", tone)


def _scenes() -> Iterator[tuple[str, Image.Image, list[Outline]]]:
    """Each coin has a cell of the picture to itself, so none hides another."""
    chance, coins = Random("coins"), _toned("coins.png", GOLD)
    grounds = [_toned(name, tone) for name, tone in GROUNDS.items()]
    cells = [(left, top) for left in range(0, WIDTH, CELL) for top in range(0, HEIGHT, CELL)]
    for number in range(SCENES):
        ground = grounds[number % len(grounds)].rotate(90 * number).crop((0, 0, WIDTH, HEIGHT))
        scene, outlines = ImageEnhance.Brightness(ground).enhance(chance.uniform(0.7, 1)), []
        for left, top in chance.sample(cells, chance.randint(2, 7)):
            (x, y, radius), size = chance.choice(COINS), chance.randint(26, 110)
            coin = coins.resize((size, size), box=(x - radius, y - radius, x + radius, y + radius))
            ImageDraw.Draw(disc := Image.new("1", coin.size)).ellipse((0, 0, size - 1, size - 1), fill=1)
            left, top = left + chance.randint(0, CELL - size), top + chance.randint(0, CELL - size)
            scene.paste(ImageEnhance.Brightness(coin).enhance(chance.uniform(0.9, 1.3)), (left, top), disc)
            outlines.append(Outline(_circle(left + size / 2, top + size / 2, size / 2)))
        yield f"{number + 1:02}.jpg", scene, outlines


def _smooth(scene: Image.Image) -> NDArray[Any]:
    return cv2.medianBlur(np.asarray(scene.convert("L")), 7)


def bright_blobs(scene: Image.Image) -> list[Outline]:
    """Patches brighter than the ground. The rounder, the more confident."""
    grey = _smooth(scene)
    bright = (grey > np.median(grey) + 35).astype(np.uint8)
    contours, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [
        Outline(contour.reshape(-1, 2) + 0.5, area / (np.pi * cv2.minEnclosingCircle(contour)[1] ** 2))
        for contour in contours
        if (area := cv2.contourArea(contour)) > 200
    ]


def hough_circles(scene: Image.Image) -> list[Outline]:
    """OpenCV gives the circles in order of votes, so confidence falls with the place."""
    found = cv2.HoughCircles(
        _smooth(scene), cv2.HOUGH_GRADIENT, 1, 10, param1=120, param2=22, minRadius=10, maxRadius=60
    )
    circles = [] if found is None else found[0].tolist()
    return [Outline(_circle(*circle), 0.92**place) for place, circle in enumerate(circles)]


DETECTORS: dict[str, Callable[[Image.Image], list[Outline]]] = {
    "bright blobs": bright_blobs,
    "Hough circles": hough_circles,
}


def _coco(by_name: Mapping[str, list[Outline]]) -> bytes:
    annotations = [
        {
            "image_id": number,
            "category_id": 1,
            "segmentation": [points.round(1).ravel().tolist()],
            "score": round(score, 3),
        }
        for number, outlines in enumerate(by_name.values(), 1)
        for points, score in outlines
    ]
    images = [
        {"id": number, "file_name": name, "width": WIDTH, "height": HEIGHT}
        for number, name in enumerate(by_name, 1)
    ]
    data_set = {"images": images, "categories": [{"id": 1, "name": CLASS}], "annotations": annotations}
    return json.dumps(data_set).encode()


def make(work: Work) -> Study:
    scenes = list(_scenes())
    records = [Record(name, digest=stored(scene)) for name, scene, _ in scenes]
    truth = _coco({name: outlines for name, _, outlines in scenes[:-TO_DRAW]})
    runs = {
        title: _coco({name: detect(scene) for name, scene, _ in scenes})
        for title, detect in DETECTORS.items()
    }
    with work.transaction():
        collection, _ = SOURCE.fill(records)
        study = create_study(
            TITLE, collection, None, kind=Kind.REGIONS, question=Question.REGIONS, description=ABOUT
        )
        create_topic(study, CLASS, "Each coin, out to its rim.")
        queue_import(study, {"truth.json": truth}, JUDGE, False, None)
        for title, found in runs.items():
            queue_import(study, {f"{title}.json": found}, title, True, None)
    return study
