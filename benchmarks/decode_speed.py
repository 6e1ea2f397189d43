"""Decoding and describing a picture.

The baseline is Pillow's full decode of the same files. Relevue has JPEG decoded at a fraction of its size,
then extracts and encodes the three descriptors of `classic`. Both read from the file cache, on one thread,
by turns; times are medians. On a large file most of what remains is reading the compressed stream, which
cannot be skipped.
"""

import statistics
from collections.abc import Sequence
from pathlib import Path

import cv2
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks import labelled_sets
from benchmarks.harness import DATA, median_seconds, publish, table
from retrieval.engine import descriptors
from retrieval.engine.picture import decode
from retrieval.engine.presets import PRESETS

CLASSIC = [descriptors.get(name) for name in PRESETS["classic"].weights]


def row(title: str, files: Sequence[Path], rounds: int, target: str) -> list[str]:
    side = max(descriptor.extractor.side for descriptor in CLASSIC)
    fits = [labelled_sets.fitted("corel1k", descriptor.name) for descriptor in CLASSIC]

    def pillow() -> None:
        for file in files:
            with Image.open(file) as image:
                image.load()

    def relevue() -> None:
        pictures = [decode(file, side) for file in files]
        for descriptor, fitted in zip(CLASSIC, fits, strict=True):
            descriptor.encode(descriptor.extractor.extract(pictures), fitted)

    times = [(median_seconds(pillow, 1), median_seconds(relevue, 1)) for _ in range(rounds)]
    theirs, ours = (statistics.median(column) * 1000 / len(files) for column in zip(*times, strict=True))
    return [title, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}", target]


def main() -> None:
    cv2.setNumThreads(1)
    rows = [
        row("12 MP camera JPEG", sorted((DATA / "camera").glob("*.jpg")), 15, "≤ 0.7"),
        row("Corel-1k", labelled_sets.paths("corel1k"), 3, "none"),
    ]
    header = ["Files", "Pillow decodes, ms each", "Relevue decodes and describes, ms each", "Ratio", "Target"]
    publish(__file__, __doc__, table(header, rows))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
