"""A researcher's own vectors: a .npy array, and the image name of each of its rows."""

import filecmp
import posixpath
import re
import shutil
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from numpy.typing import NDArray

from cbir_common.errors import InputError
from cbir_common.npy import read_npy
from cbir_common.spreadsheets import Columns, decode_text, read_table
from retrieval.collections.models import Collection
from retrieval.collections.sources import tidy_name
from retrieval.engine import storage
from retrieval.engine.methods import IMPORTED
from retrieval.indexes import store
from retrieval.indexes.models import Index

MAX_DIMENSIONS = 65_536
MAX_NAMES_BYTES = 512 << 20
NUMBERS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Report:
    index: Index
    unused: int

    @property
    def summary(self) -> str:
        unused = f" {self.unused:,} of the rows named no image here and went unused." if self.unused else ""
        return f"{self.index.descriptor} holds vectors for {self.index.image_count:,} images.{unused}"


@contextmanager
def on_disk(vectors: UploadedFile, names: UploadedFile) -> Iterator[tuple[Path, Path, tuple[str, str]]]:
    """The two uploads as files, and what to call them."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "vectors"), Path(folder, "names")]
        for upload, path in zip((vectors, names), paths, strict=True):
            with path.open("wb") as file:
                shutil.copyfileobj(upload, file)
        yield paths[0], paths[1], (str(vectors.name), str(names.name))


def descriptor_named(name: str) -> str:
    name = name.strip().lower().removeprefix(IMPORTED)
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise InputError("The vectors' name needs 1 to 40 letters, digits, hyphens or underscores.")
    return IMPORTED + name


def import_vectors(
    collection: Collection, name: str, vectors: Path, names: Path, called: tuple[str, str] | None = None
) -> Report:
    """Every image needs a row: a method that saw fewer images than its rivals would score unfairly."""
    vectors_file, names_file = called or (str(vectors), str(names))
    descriptor = descriptor_named(name)
    images = dict(collection.images.order_by("pk").values_list("name", "pk"))
    if not images:
        raise InputError(f"“{collection.name}” has no images yet. Add them before their vectors.")
    matrix, listed = read_matrix(vectors, vectors_file, "image"), _image_names(names, names_file, images)
    if len(listed) != len(matrix):
        raise InputError(
            f"{vectors_file} has {len(matrix):,} rows, but {names_file} has {len(listed):,} names."
        )
    row_of = {image: row for row, image in enumerate(listed)}
    if len(row_of) < len(listed):
        raise InputError(f"{names_file} names “{Counter(listed).most_common(1)[0][0]}” more than once.")
    if absent := [image for image in images if image not in row_of]:
        raise InputError(
            f"{names_file} lacks {len(absent):,} of the collection's images, such as “{absent[0]}”. "
            "Give each name as the collection spells it, with its folder."
        )

    current = collection.indexes.filter(descriptor=descriptor).first()
    version, ids = current.version + 1 if current else 1, np.array(list(images.values()), np.int64)
    index = Index(
        collection=collection,
        descriptor=descriptor,
        version=version,
        recipe={"dimensions": matrix.shape[1]},
        fit_key=f"{version}-{uuid.uuid4().hex[:12]}",
        fitted_on=len(ids),
        last_image=int(ids[-1]),
        image_count=len(ids),
    )
    rows = np.array([row_of[image] for image in images])
    storage.write(
        index.vectors_folder, {"ids": ids, "vectors": unit_blocks(matrix, rows, listed, vectors_file)}
    )
    if current and _are_equal(current.vectors_folder, index.vectors_folder):
        shutil.rmtree(index.folder)
        return Report(current, len(listed) - len(ids))
    store.publish(index, transaction.atomic())
    return Report(index, len(listed) - len(ids))


def _are_equal(folder: Path, other: Path) -> bool:
    _, different, unread = filecmp.cmpfiles(folder, other, ["ids.npy", "vectors.npy"], shallow=False)
    return not (different or unread)


def read_matrix(path: Path, source: str, thing: str) -> NDArray:
    matrix = read_npy(path, source)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not 0 < matrix.shape[1] <= MAX_DIMENSIONS:
        raise InputError(
            f"{source} holds {matrix.dtype} of shape {matrix.shape}. "
            f"It needs one row of 1 to {MAX_DIMENSIONS:,} real numbers per {thing}."
        )
    return matrix


def read_names(path: Path, source: str, column: Columns, is_list: Callable[[list[str]], bool]) -> list[str]:
    """A plain list is taken line by line, since a name may hold commas. Anything else is a table."""
    if path.stat().st_size > MAX_NAMES_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_NAMES_BYTES >> 20} MB for names.")
    data = path.read_bytes()
    lines = [line.strip() for line in decode_text(data, source).splitlines() if line.strip()]
    if lines and is_list(lines):
        return lines
    (heading,) = column
    return [row[heading] for row in read_table(data, source, column, headless=[heading])]


def _image_names(path: Path, source: str, known: dict[str, int]) -> list[str]:
    def is_list(lines: list[str]) -> bool:
        first = tidy_name(lines[0])
        return first in known or ("." in first and known.keys() <= set(map(tidy_name, lines)))

    column = {"image": ("name", "file", "filename", "path")}
    listed = [tidy_name(name) for name in read_names(path, source, column, is_list)]
    return _moved(listed, list(known)) if known.keys().isdisjoint(listed) else listed


def _outer_folders(names: list[str]) -> list[str]:
    shared = posixpath.commonpath({posixpath.dirname(name) for name in names} or [""])
    return shared.split("/") if shared else []


def _moved(listed: list[str], known: list[str]) -> list[str]:
    """All names may have more or fewer folders in front, but never other ones: `test/` is not `train/`."""
    theirs, ours = _outer_folders(listed), _outer_folders(known)
    if any(one != other for one, other in zip(reversed(theirs), reversed(ours), strict=False)):
        return listed
    return ["/".join([*ours, *name.split("/")[len(theirs) :]]) for name in listed]


def unit_blocks(
    matrix: NDArray, rows: NDArray, names: list[str], source: str
) -> Iterator[NDArray[np.float32]]:
    for some in np.array_split(rows, min(len(rows), len(rows) * matrix.shape[1] // NUMBERS_AT_ONCE + 1)):
        block = matrix[some].astype(np.float64)
        lengths = np.linalg.norm(block, axis=1)
        if len(bad := some[~np.isfinite(lengths) | (lengths == 0)]):
            raise InputError(f"{source}: the row of “{names[bad[0]]}” is all zeros or holds NaN or infinity.")
        yield (block / lengths[:, None]).astype(np.float32)
