"""Score boxes or masks against the truth, from COCO, VOC, YOLO or PNG files."""

import argparse
import gc
import json
from pathlib import Path

from judging.evaluation.regions import formats
from judging.evaluation.regions.data import Catalogue, Picture
from judging.evaluation.regions.formats import files
from judging.evaluation.regions.formats.names import PICTURE_SUFFIXES, stem
from judging.evaluation.regions.matching import Comparison
from judging.evaluation.regions.protocol import PROTOCOLS, Protocol
from judging.evaluation.regions.report import as_text, report
from retrieval.errors import InputError


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser("relevue evaluate_regions", description=__doc__)
    add = parser.add_argument
    add("truth", type=Path, help="a COCO file, or a folder or zip of VOC XML, YOLO text or semantic PNG")
    add(
        "detections", type=Path, help="a COCO file, or a folder or zip of VOC text, YOLO text or semantic PNG"
    )
    add("--masks", action="store_true", help="overlap masks, not boxes")
    add("--protocol", choices=PROTOCOLS, default="coco", type=str.lower)
    add("--iou", type=float, metavar="T", help="one threshold (default: 0.5 to 0.95 for COCO, 0.5 for VOC)")
    add("--max-detections", type=int, metavar="N", help="per image and class (default: 100; all for VOC)")
    add("--confidence", type=float, metavar="C", help="also give precision, recall and F1 from this score up")
    add("--semantic", action="store_true", help="also give pixel IoU per class, and its mean")
    add("--suppress", type=float, metavar="T", help="first apply non-maximum suppression at this IoU")
    add(
        "--images",
        type=Path,
        metavar="FOLDER",
        help="the pictures of YOLO truth (default: beside the labels)",
    )
    add("--json", action="store_true")
    options = parser.parse_args(argv)

    protocol = Protocol(options.protocol, options.masks, options.iou, options.max_detections)
    # Parsing makes millions of objects and no cycles, so the collector would only cost a fifth of the time.
    gc.disable()
    try:
        comparison = _load(options.truth, options.detections, options.images, protocol)
        figures = report(comparison, options.confidence, options.semantic, options.suppress)
        del comparison
    finally:
        gc.enable()
    print(json.dumps(figures) if options.json else as_text(figures, protocol))


def _load(truth_path: Path, detections_path: Path, images: Path | None, protocol: Protocol) -> Comparison:
    given = files.from_path(truth_path)
    pictures = _pictures(truth_path, images) if formats.needs_pictures(given) else None
    with files.naming("truth"):
        catalogue, truth = dataset = formats.read(given, pictures)
        if pictures:
            # YOLO leaves out the file of an image with no objects.
            catalogue = Catalogue(pictures.images, catalogue.classes)
            truth = formats.align(dataset, catalogue).regions
    del given
    with files.naming("detections"):
        found = formats.read(files.from_path(detections_path), catalogue, scored=True)
        detections = formats.align(found, catalogue).regions
    for path, regions in ((truth_path, truth), (detections_path, detections)):
        if protocol.masks and len(regions) and not regions.outlined.any():
            raise InputError(f"{path} holds boxes and no masks: leave out --masks")
    return Comparison(catalogue, truth, detections, protocol)


def _pictures(labels: Path, folder: Path | None) -> Catalogue:
    from retrieval.engine import picture

    if folder is None:
        beside = labels.resolve() if labels.is_dir() else labels.resolve().parent
        before, found, after = f"{beside.as_posix()}/".rpartition("/labels/")
        folder = twin if found and (twin := Path(before, "images", after)).is_dir() else beside
    images = []
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith("."):
            name = path.relative_to(folder).as_posix()
            with files.naming(str(path)):
                images.append(Picture(stem(name), name, *picture.inspect(path)))
    if not images:
        raise InputError(
            f"YOLO truth needs its pictures for their sizes, and {folder} has none: give --images"
        )
    return Catalogue(images, [])
