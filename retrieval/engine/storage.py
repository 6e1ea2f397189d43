"""Arrays on disk: folders of .npy files that appear whole or not at all, and are read memory-mapped."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from retrieval.engine.descriptors.base import Features

Arrays = Mapping[str, NDArray[Any]]
Pieces = Mapping[str, NDArray[Any] | Iterable[NDArray[Any]]]
"""Arrays by name, each either whole or as pieces to be joined along their first axis."""

UNFINISHED = ".writing-"


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder that becomes `folder`. When two writers race, the first to finish wins."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=UNFINISHED, dir=folder.parent))
    try:
        yield scratch
        for path in scratch.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.chmod(folder.parent.stat().st_mode)
        try:
            os.replace(scratch, folder)
        except OSError:
            if not folder.exists():
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def sweep(top: Path) -> None:
    """Removes the scratch folders of writers that were killed. One a day old has no writer any more."""
    # Other jobs finish and rename their folders meanwhile.
    with suppress(FileNotFoundError):
        for scratch in list(top.rglob(f"{UNFINISHED}*")):
            if time.time() - scratch.stat().st_mtime > 24 * 3600:
                shutil.rmtree(scratch)


def write(folder: Path, arrays: Pieces) -> None:
    with new_folder(folder) as scratch:
        for name, array in arrays.items():
            if isinstance(array, np.ndarray | np.generic):
                np.save(scratch / f"{name}.npy", array, allow_pickle=False)
            else:
                _stream(scratch / f"{name}.npy", array)


def _stream(path: Path, pieces: Iterable[NDArray[Any]]) -> None:
    """NumPy pads a header so that the first axis can grow, which lets the true length be written last."""
    with path.open("wb") as file:
        length = 0
        for number, piece in enumerate(pieces):
            if number == 0:
                dtype = piece.dtype
                header = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False}
                npy.write_array_header_1_0(file, header | {"shape": piece.shape})
            file.write(np.ascontiguousarray(piece, dtype).data)
            length += len(piece)
        file.seek(0)
        npy.write_array_header_1_0(file, header | {"shape": (length, *piece.shape[1:])})


def read(folder: Path) -> dict[str, NDArray[Any]]:
    paths = (path for path in folder.iterdir() if path.suffix == ".npy")
    # Given a Path and not its text, NumPy would look for links at every level of it.
    return {path.stem: np.asarray(np.load(str(path), mmap_mode="r")) for path in paths}


def shards(folder: Path) -> list[Path]:
    """The finished shards in a folder, in the order of their image ids."""
    return sorted(folder.glob("[0-9]*"), key=lambda shard: shard.name)


def shard_name(ids: NDArray[np.int64]) -> str:
    return f"{ids.min():012}-{ids.max():012}-{len(ids)}"


def _span(shard: Path) -> tuple[int, int, int]:
    """Its first id, its last, and how many it holds."""
    first, last, count = map(int, shard.name.split("-"))
    return first, last, count


def _held_by(shard: Path) -> NDArray[np.int64]:
    """Most shards have no gaps, and then the name says it all."""
    first, last, count = _span(shard)
    return np.arange(first, last + 1) if last - first + 1 == count else np.load(shard / "ids.npy")


def stored_ids(folders: Iterable[Path]) -> NDArray[np.int64]:
    return np.concatenate([np.empty(0, np.int64), *(np.load(folder / "ids.npy") for folder in folders)])


class FeatureStore:
    """One extractor's features by image id. Lengths may differ, as the number of keypoints does."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def ids(self) -> NDArray[np.int64]:
        return np.unique(stored_ids(shards(self.folder)))

    def add(self, ids: ArrayLike, features: Sequence[Features]) -> None:
        ids = np.asarray(ids, np.int64)
        offsets = np.cumsum([0, *map(len, features)])
        write(self.folder / shard_name(ids), {"ids": ids, "offsets": offsets, "values": features})

    def held(self, ids: ArrayLike) -> NDArray[np.bool_]:
        ids = np.asarray(ids, np.int64)
        return np.isin(ids, np.concatenate([ids[:0], *map(_held_by, self._covering(ids))]))

    def get(self, ids: ArrayLike) -> list[Features]:
        ids = np.asarray(ids, np.int64)
        found = {}
        for folder in self._covering(ids):
            shard = read(folder)
            held, offsets, values = shard["ids"], shard["offsets"], shard["values"]
            # Copied, because a view would keep its file open and a sample may touch thousands of shards.
            for position in np.flatnonzero(np.isin(held, ids)).tolist():
                found[int(held[position])] = values[offsets[position] : offsets[position + 1]].copy()
        return [found[image] for image in ids.tolist()]

    def bytes_per_image(self) -> int:
        """Judged by the first shard, so that the answer stays the same as more are added."""
        shard = read(shards(self.folder)[0])
        return max(shard["values"].nbytes // len(shard["ids"]), 1024)

    def _covering(self, ids: NDArray[np.int64]) -> Iterator[Path]:
        wanted = np.sort(ids)
        for folder in shards(self.folder):
            first, last, _ = _span(folder)
            if wanted.searchsorted(first) < wanted.searchsorted(last, "right"):
                yield folder
