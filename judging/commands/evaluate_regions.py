"""Score boxes or masks against the truth, from COCO, VOC, YOLO or PNG files."""

import argparse
import gc
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cbir_common.errors import InputError
from judging.evaluation.names import PICTURE_EXTENSION, SPLITS
from judging.evaluation.regions import formats
from judging.evaluation.regions.data import Catalogue, Dataset, Picture
from judging.evaluation.regions.formats import files, lists
from judging.evaluation.regions.formats.names import stem
from judging.evaluation.regions.formats.reading import CLASSES, QUESTIONS, Reading
from judging.evaluation.regions.loading_detections import Ids, Loader
from judging.evaluation.regions.loading_truth import load_truth
from judging.evaluation.regions.mapping import Mapping, told
from judging.evaluation.regions.matching import Comparison
from judging.evaluation.regions.protocol import PROTOCOLS, Protocol
from judging.evaluation.regions.report import as_text, report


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
    add("--classes", type=Path, metavar="FILE", help="names numbered classes: a classes.txt or data.yaml")
    for name, (title, answers) in QUESTIONS.items():
        meanings = "; ".join(f"{answer}: {meaning}" for answer, meaning in answers.items())
        add(f"--{name}", choices=answers, help=f"{title} ({meanings})")
    add("--json", action="store_true")
    options = parser.parse_args(argv)

    protocol = Protocol(options.protocol, options.masks, options.iou, options.max_detections)
    # Parsing makes millions of objects and no cycles, so the collector would only cost a fifth of the time.
    gc.disable()
    try:
        comparison = _load(options, protocol)
        figures = report(comparison, options.confidence, options.semantic, options.suppress)
        del comparison
    finally:
        gc.enable()
    print(json.dumps(figures) if options.json else as_text(figures, protocol))


def _load(options: argparse.Namespace, protocol: Protocol) -> Comparison:
    stated = {name: getattr(options, name) for name in QUESTIONS}
    if options.classes:
        stated[CLASSES] = _class_names(options.classes)
    with _reading("truth", stated) as reading:
        truth, absent, ordered = _truth(options.truth, options.images, reading)
    with _reading("detections", stated) as reading:
        ids = {"truth": Ids(truth.catalogue, absent)}
        found = Loader(_with_lists(options.detections), truth, ids, ordered).load(reading)
        _show("detections", found.mapping)
    for path, regions in ((options.truth, truth.regions), (options.detections, found.regions)):
        if protocol.masks and len(regions) and not regions.outlined.any():
            raise InputError(f"{path} holds boxes and no masks: leave out --masks")
    return Comparison(truth.catalogue, truth.regions, found.regions, protocol)


def _truth(path: Path, images: Path | None, reading: Reading) -> tuple[Dataset, list[Picture], bool]:
    """With the pictures that it does not cover, and whether its classes are in a model's order."""
    given = _with_lists(path)
    kind = formats.format_of(given, scored=False)
    truth = load_truth(given, _pictures(path, images) if kind == "YOLO text" else None, reading)
    _show("truth", truth.mapping)
    dataset, covered = truth.dataset, set(truth.covered)
    absent = [each for at, each in enumerate(dataset.catalogue.images) if at not in covered]
    if absent:
        catalogue = replace(dataset.catalogue, images=[dataset.catalogue.images[at] for at in truth.covered])
        dataset = Dataset(catalogue, formats.align(dataset, catalogue).regions)
    return dataset, absent, kind in ("YOLO text", "semantic PNG")


@contextmanager
def _reading(side: str, stated: dict[str, str]) -> Iterator[Reading]:
    reading = Reading(stated)
    try:
        with files.naming(side):
            yield reading
    except InputError as error:
        if "folders" in reading.guesses and reading.guesses["folders"].answer == "keep":
            raise InputError(f"{error}. To match by file name alone, give --folders ignore") from error
        raise


def _show(side: str, mapping: Mapping) -> None:
    for question, guess in mapping.reading.guesses.items():
        if guess.doubtful:
            raise InputError(f"{told(question, guess)}. That is a guess: state it with the option.")
    first, *others = mapping.lines()
    print(f"{side}: {first}", *(f"  {line}" for line in others), sep="\n", file=sys.stderr)


def _class_names(path: Path) -> str:
    (data,) = files.from_path(path).values() if path.is_file() and path.suffix != ".zip" else [b""]
    name = path.name if lists.is_class_list(path.name) else lists.CLASS_LIST
    if not (listed := lists.class_list({name: data})):
        raise InputError(f"{path} is no list of classes: give a name on each line, or a data.yaml")
    return "\n".join(listed)


def _with_lists(path: Path) -> files.Files:
    """A folder such as `labels/val` also takes the class list that lies beside `labels`."""
    given, folder = files.from_path(path), path.resolve()
    labels = next((each for each in (folder, folder.parent) if each.name == "labels"), None)
    if labels and folder.is_dir() and not any(map(lists.is_class_list, given)):
        # Roboflow has its data.yaml above the splits.
        above = [labels.parent.parent] if labels.parent.name in SPLITS else []
        for beside in (file for each in (labels.parent, *above) for file in sorted(each.iterdir())):
            if beside.name in ("data.yaml", "dataset.yaml", lists.CLASS_LIST):
                return given | files.from_path(beside)
    return given


def _pictures(labels: Path, folder: Path | None) -> Catalogue:
    from retrieval.engine import picture

    if folder is None:
        beside = labels.resolve() if labels.is_dir() else labels.resolve().parent
        before, found, after = f"{beside.as_posix()}/".rpartition("/labels/")
        folder = twin if found and (twin := Path(before, "images", after)).is_dir() else beside
    images = []
    for path in sorted(folder.rglob("*")):
        if PICTURE_EXTENSION.search(path.name) and not path.name.startswith("."):
            name = path.relative_to(folder).as_posix()
            with files.naming(str(path)):
                images.append(Picture(stem(name), name, *picture.inspect(path)))
    if not images:
        raise InputError(
            f"YOLO truth needs its pictures for their sizes, and {folder} has none: give --images"
        )
    return Catalogue(images, [])
