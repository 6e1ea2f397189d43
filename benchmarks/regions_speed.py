"""Scoring boxes and masks.

`relevue evaluate_regions` against pycocotools, each as a whole process that starts from the same two JSON
files: 5,000 images, 80 classes, about 36,000 objects outlined as polygons, and 500,000 detections. The files
are generated from a seed. A third of the detections are jittered copies of objects and the rest are clutter.
Relevue's time includes validation, and is the median of three runs; pycocotools runs once. The two must give
the same six AP figures to 1e-9.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.harness import RELEVUE, publish, table, whole_process

FOLDER = Path(tempfile.gettempdir()) / "relevue-regions-1"
IMAGES, CLASSES, PER_IMAGE, WIDTH, HEIGHT = 5000, 80, 100, 640, 480
TARGETS = {"boxes": 15, "masks": 8}
FIGURES = ("AP", "AP50", "AP75", "APs", "APm", "APl")
PEER = """
import contextlib, json, sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
with contextlib.redirect_stdout(None):
    truth = COCO(sys.argv[1])
    evaluation = COCOeval(truth, truth.loadRes(sys.argv[2]), sys.argv[3])
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
print(json.dumps(evaluation.stats.tolist()))
"""


def generate() -> None:
    import numpy as np
    from hotcoco import mask

    random = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    ellipse = (np.column_stack([np.cos(angles), np.sin(angles)]) + 1) / 2

    def boxes(count: int) -> np.ndarray:
        sizes = np.exp(random.uniform(np.log(10), np.log(250), (count, 1))) * random.uniform(
            0.7, 1.4, (count, 2)
        )
        return np.hstack([random.random((count, 2)) * ([WIDTH, HEIGHT] - sizes), sizes])

    def outlines(around: np.ndarray) -> list[list[float]]:
        return (
            (around[:, None, :2] + ellipse * around[:, None, 2:]).reshape(len(around), -1).round(2).tolist()
        )

    def entries(image: int, classes: np.ndarray, **columns: list[Any]) -> list[dict[str, Any]]:
        rows = zip(classes.tolist(), *columns.values(), strict=True)
        return [{"image_id": image} | dict(zip(["category_id", *columns], row, strict=True)) for row in rows]

    annotations: list[dict[str, Any]] = []
    results: dict[str, list[dict[str, Any]]] = {"boxes": [], "masks": []}
    for image in range(1, IMAGES + 1):
        objects = boxes(1 + random.poisson(6.3)).round(2)
        classes = random.choice(random.integers(1, CLASSES + 1, 3), len(objects))
        annotations += entries(
            image,
            classes,
            bbox=objects.tolist(),
            segmentation=[[polygon] for polygon in outlines(objects)],
            area=(0.765 * objects[:, 2] * objects[:, 3]).tolist(),
            iscrowd=(random.random(len(objects)) < 0.01).astype(int).tolist(),
        )
        copied = random.integers(len(objects), size=PER_IMAGE // 3)
        error = random.uniform(0.02, 0.2, (len(copied), 1))
        near = objects[copied] + random.normal(size=(len(copied), 4)) * error * np.tile(
            objects[copied, 2:], 2
        )
        clutter = PER_IMAGE - len(copied)
        found = np.vstack([np.abs(near), boxes(clutter)]).round(2)
        labels = np.append(classes[copied], random.integers(1, CLASSES + 1, clutter))
        scores = (np.append(1 - 4 * error, np.full(clutter, 0.3)) * random.uniform(0.6, 1, PER_IMAGE)).round(
            3
        )
        runs: Any = mask.frPyObjects(outlines(found), HEIGHT, WIDTH)
        shapes = [run | {"counts": run["counts"].decode()} for run in runs]
        results["boxes"] += entries(image, labels, bbox=found.tolist(), score=scores.tolist())
        results["masks"] += entries(image, labels, segmentation=shapes, score=scores.tolist())

    truth = {
        "info": {},
        "images": [
            {"id": n, "file_name": f"{n}.jpg", "width": WIDTH, "height": HEIGHT} for n in range(1, IMAGES + 1)
        ],
        "categories": [{"id": n, "name": f"class {n}"} for n in range(1, CLASSES + 1)],
        "annotations": [entry | {"id": n} for n, entry in enumerate(annotations, 1)],
    }
    FOLDER.mkdir(exist_ok=True)
    for name, content in (results | {"truth": truth}).items():
        (FOLDER / f"{name}.json").write_text(json.dumps(content))


def measure(shapes: str) -> list[str]:
    paths = [FOLDER / "truth.json", FOLDER / f"{shapes}.json"]
    command = [*RELEVUE, "evaluate_regions", *paths, "--json", *(["--masks"] if shapes == "masks" else [])]
    ours = sorted((whole_process(command) for _ in range(3)), key=lambda process: process.seconds)[1]
    peer = whole_process([sys.executable, "-c", PEER, *paths, "segm" if shapes == "masks" else "bbox"])
    figures = json.loads(ours.output)
    gap = max(abs(figures[key] - value) for key, value in zip(FIGURES, json.loads(peer.output), strict=False))
    assert gap < 1e-9, f"the scores differ by {gap}"
    return [
        shapes,
        f"{ours.seconds:.2f} s",
        f"{peer.seconds:.1f} s",
        f"{peer.seconds / ours.seconds:.1f}×",
        f"≥ {TARGETS[shapes]}×, in less memory",
        f"{ours.megabytes:,.0f} MB",
        f"{peer.megabytes:,.0f} MB",
        f"{gap:.0e}",
    ]


def main() -> None:
    if not (FOLDER / "truth.json").exists():
        # In a process of its own, because a child's peak memory starts from its parent's.
        subprocess.run(
            [sys.executable, "-c", f"import {__spec__.name} as script; script.generate()"], check=True
        )
    header = ["Shapes", "Relevue", "pycocotools", "Speed-up", "Target"]
    header += ["Relevue's memory", "pycocotools' memory", "Largest AP difference"]
    publish(__file__, __doc__, table(header, map(measure, TARGETS)))


if __name__ == "__main__":
    main()
