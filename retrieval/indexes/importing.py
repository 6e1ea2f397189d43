"""A researcher's own vectors: a .npy array, and the image name of each of its rows."""

import re
import shutil
import tempfile
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from numpy.typing import NDArray

from cbir_common.errors import InputError
from cbir_common.tables import decode_text, read_table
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


def import_upload(collection: Collection, name: str, vectors: UploadedFile, names: UploadedFile) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "vectors"), Path(folder, "names")]
        for upload, path in zip((vectors, names), paths, strict=True):
            with path.open("wb") as file:
                shutil.copyfileobj(upload, file)
        return import_vectors(collection, name, paths[0], paths[1], (str(vectors.name), str(names.name)))


def import_vectors(
    collection: Collection, name: str, vectors: Path, names: Path, called: tuple[str, str] | None = None
) -> Report:
    """Every image needs a row: a method that saw fewer images than its rivals would score unfairly."""
    vectors_file, names_file = called or (str(vectors), str(names))
    name = name.strip().lower().removeprefix(IMPORTED)
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise InputError("The vectors' name needs 1 to 40 letters, digits, hyphens or underscores.")
    images = dict(collection.images.order_by("pk").values_list("name", "pk"))
    if not images:
        raise InputError(f"“{collection.name}” has no images yet. Add them before their vectors.")
    matrix, listed = _matrix(vectors, vectors_file), _names(names, names_file, images)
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

    current = collection.indexes.filter(descriptor=IMPORTED + name).first()
    version, ids = current.version + 1 if current else 1, np.array(list(images.values()), np.int64)
    index = Index(
        collection=collection,
        descriptor=IMPORTED + name,
        version=version,
        recipe={"dimensions": matrix.shape[1]},
        fit_key=f"{version}-{uuid.uuid4().hex[:12]}",
        fitted_on=len(ids),
        last_image=int(ids[-1]),
        image_count=len(ids),
    )
    rows = np.array([row_of[image] for image in images])
    storage.write(
        index.vectors_folder, {"ids": ids, "vectors": _unit_blocks(matrix, rows, listed, vectors_file)}
    )
    store.publish(index, transaction.atomic())
    return Report(index, len(listed) - len(ids))


def _matrix(path: Path, source: str) -> NDArray:
    try:
        matrix = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise InputError(f"{source} is not a whole .npy file of numbers. Save it with numpy.save.") from error
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not 0 < matrix.shape[1] <= MAX_DIMENSIONS:
        raise InputError(
            f"{source} holds {matrix.dtype} of shape {matrix.shape}. "
            f"It needs one row of 1 to {MAX_DIMENSIONS:,} real numbers per image."
        )
    return matrix


def _names(path: Path, source: str, known: dict[str, int]) -> list[str]:
    if path.stat().st_size > MAX_NAMES_BYTES:
        raise InputError(f"{source} is larger than the limit of {MAX_NAMES_BYTES >> 20} MB for names.")
    data = path.read_bytes()
    lines = [tidy_name(line.strip()) for line in decode_text(data, source).splitlines() if line.strip()]
    # A plain list is taken line by line, since a name may hold commas. Anything else is a table.
    if lines and (lines[0] in known or (known.keys() <= set(lines) and "." in lines[0])):
        return lines
    columns = {"image": ("name", "file", "filename", "path")}
    return [tidy_name(row["image"]) for row in read_table(data, source, columns, headless=["image"])]


def _unit_blocks(
    matrix: NDArray, rows: NDArray, names: list[str], source: str
) -> Iterator[NDArray[np.float32]]:
    for some in np.array_split(rows, min(len(rows), len(rows) * matrix.shape[1] // NUMBERS_AT_ONCE + 1)):
        block = matrix[some].astype(np.float64)
        lengths = np.linalg.norm(block, axis=1)
        if len(bad := some[~np.isfinite(lengths) | (lengths == 0)]):
            raise InputError(f"{source}: the row of “{names[bad[0]]}” is all zeros or holds NaN or infinity.")
        yield (block / lengths[:, None]).astype(np.float32)
