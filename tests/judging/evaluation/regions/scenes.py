"""Small and seeded inputs for the tests of region scoring."""

import contextlib
import copy
import json

import numpy as np
from pycocotools import mask as peer_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from judging.evaluation.regions import formats, masks
from judging.evaluation.regions.data import Catalogue, Category, Picture, Region, Regions, from_corners
from judging.evaluation.regions.matching import Comparison
from judging.evaluation.regions.protocol import Protocol

PICTURE = Picture(1, "a.jpg", 400, 300)
CATALOGUE = Catalogue([PICTURE], [Category(1, "cat"), Category(2, "dog")])


def box(left, top, right, bottom, category=0, **rest):
    return Region(
        0, category, from_corners(left, top, right, bottom), (right - left) * (bottom - top), **rest
    )


def painted(pixels, category=0, **rest):
    mask = masks.encode(pixels, 0, 0, PICTURE)
    return Region(0, category, *masks.extent(mask, PICTURE), mask, **rest)


def compare(truth, detections, *protocol, **options):
    return Comparison(CATALOGUE, Regions.of(truth), Regions.of(detections), Protocol(*protocol, **options))


def from_json(truth, detections, **options):
    catalogue, known = formats.read({"truth.json": json.dumps(truth).encode()})
    found = formats.read({"run.json": json.dumps(detections).encode()}, catalogue, scored=True)
    return Comparison(catalogue, known, formats.align(found, catalogue).regions, Protocol(**options))


def random_files(seed, outlines):
    """Whole-pixel boxes and one-digit scores, so that ties of IoU and of confidence abound."""
    random = np.random.default_rng(seed)
    images = [
        {"id": int(n), "file_name": f"part {n % 2}/{n}.jpg", "width": 220, "height": 180}
        for n in random.permutation(40)[:6]
    ]

    def polygon(x, y, w, h):
        return [[x, y, x + w, y + h / 4, x + w, y + h, x + w / 4, y + h]]

    def runs(around):
        rle = peer_masks.frPyObjects(polygon(*around), 180, 220)[0]
        return rle | {"counts": rle["counts"].decode()}

    annotations, detections = [], []
    for image in images:
        for _ in range(random.integers(0, 9)):
            around = [
                *(random.integers(0, 8, 2) * 8).tolist(),
                *random.choice([8, 16, 32, 48, 96, 112], 2).tolist(),
            ]
            place = {"image_id": image["id"], "category_id": int(random.choice([3, 7, 8]))}
            crowd = random.random() < 0.15
            shape = {"bbox": around, "segmentation": runs(around) if crowd else polygon(*around)}
            size = {"area": around[2] * around[3], "iscrowd": int(crowd)}
            annotations.append({"id": len(annotations) + 1} | place | shape | size)
            for _ in range(random.integers(0, 4)):
                near = np.abs(around + random.integers(-1, 2, 4) * random.choice([0, 2, 4])).tolist()
                shape = {"segmentation": runs(near)} if outlines else {}
                shape |= {} if outlines and seed % 2 else {"bbox": near}
                detections.append(place | shape | {"score": round(random.random(), 1)})
    classes = [
        {"id": n, "name": name} for n, name in ((8, "dog"), (3, "traffic light"), (5, "é"), (7, "cat"))
    ]
    return {"info": {}, "images": images, "categories": classes, "annotations": annotations}, detections


def by_pycocotools(truth, detections, outlines, **settings):
    with contextlib.redirect_stdout(None):
        known = COCO()
        known.dataset = copy.deepcopy(truth)
        known.createIndex()
        evaluation = COCOeval(known, known.loadRes(copy.deepcopy(detections)), "segm" if outlines else "bbox")
        vars(evaluation.params).update(settings)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation
