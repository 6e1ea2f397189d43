"""One descriptor's vectors for a collection, in each of the three layouts, and how they are compared."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from retrieval.engine import storage

Matrix = Any
"""One row per picture: a float array, a SciPy CSR array, or bits packed into bytes."""

Rows = NDArray[np.integer[Any]]
Similarities = NDArray[np.floating[Any]]

_BLOCK = 16_384


class Space(ABC):
    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def take(self, rows: Rows | Sequence[int] | slice) -> Matrix:
        return self.matrix[rows]

    def subset(self, rows: Rows | slice) -> Self:
        return type(self)(self.take(rows))

    def floats(self, rows: Rows | Sequence[int] | slice) -> Matrix:
        return as_floats(self.take(rows))

    @abstractmethod
    def similarities(self, examples: Matrix, rows: Rows | None = None) -> Similarities:
        """Examples × rows. A scan of all rows may round to single precision; chosen rows get double."""

    def mean_similarities(self, queries: Sequence[Matrix], rows: Rows | None = None) -> Similarities:
        """Queries × rows, each query scoring the mean over its examples."""
        sizes = np.array([query.shape[0] for query in queries])
        scores = self.similarities(stack(queries), rows)
        if len(scores) == len(queries):
            return scores
        return np.add.reduceat(scores, sizes.cumsum() - sizes) / sizes[:, None]


class Dense(Space):
    def similarities(self, examples: Matrix, rows: Rows | None = None) -> Similarities:
        if rows is None:
            return np.asarray(examples, np.float32) @ self.matrix.T
        examples = np.asarray(examples, np.float64)
        return np.hstack([examples @ self.matrix[block].astype(np.float64).T for block in _blocks(rows)])

    def mean_similarities(self, queries: Sequence[Matrix], rows: Rows | None = None) -> Similarities:
        return self.similarities([np.mean(query, axis=0, dtype=np.float64) for query in queries], rows)


class Sparse(Space):
    @cached_property
    def postings(self) -> Matrix:
        """The inverted index: one row per word, so a scan reads only the words of the query."""
        return self.matrix.T.tocsr()

    def similarities(self, examples: Matrix, rows: Rows | None = None) -> Similarities:
        from scipy.sparse import csr_array

        examples = csr_array(examples)
        if rows is None:
            return (examples.astype(np.float32) @ self.postings).toarray()
        return (self.matrix[rows].astype(np.float64) @ examples.T).toarray().T


class Binary(Space):
    def similarities(self, examples: Matrix, rows: Rows | None = None) -> Similarities:
        codes = self.matrix if rows is None else self.matrix[rows]
        if examples.dtype != np.uint8:
            return np.hstack([examples @ as_floats(block).T for block in _blocks(codes)])
        word = np.uint64 if codes.shape[1] % 8 == 0 else np.uint8
        differing = [
            np.concatenate(
                [np.bitwise_count(block.view(word) ^ example).sum(axis=1) for block in _blocks(codes)]
            )
            for example in np.ascontiguousarray(examples).view(word)
        ]
        return 1 - np.array(differing) / (4 * codes.shape[1])

    def mean_similarities(self, queries: Sequence[Matrix], rows: Rows | None = None) -> Similarities:
        packed = all(query.dtype == np.uint8 for query in queries)
        return super().mean_similarities(queries if packed else list(map(as_floats, queries)), rows)


def space_of(matrix: Matrix) -> Space:
    if not isinstance(matrix, np.ndarray):
        return Sparse(matrix.tocsr())
    matrix = np.ascontiguousarray(matrix)
    return Binary(matrix) if matrix.dtype == np.uint8 else Dense(np.asarray(matrix, np.float32))


def as_floats(matrix: Matrix) -> Matrix:
    """Rows whose inner product is the similarity, whatever the layout: bits become ±1/√n."""
    if matrix.dtype != np.uint8:
        return matrix
    bits = np.unpackbits(matrix, axis=1).astype(np.float32)
    return (2 * bits - 1) / np.float32(np.sqrt(bits.shape[1]))


def stack(matrices: Sequence[Matrix]) -> Matrix:
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        return np.concatenate(matrices)
    from scipy.sparse import csr_array, vstack

    return vstack([csr_array(matrix) for matrix in matrices], format="csr")


def _blocks(array: NDArray[Any]) -> list[NDArray[Any]]:
    return [array[start : start + _BLOCK] for start in range(0, max(len(array), 1), _BLOCK)]


def save(folder: Path, ids: NDArray[np.int64], matrix: Matrix) -> None:
    if isinstance(matrix, np.ndarray):
        storage.write(folder, {"ids": ids, "vectors": space_of(matrix).matrix})
    else:
        forward = matrix.tocsr()
        arrays = _sparse_arrays("rows", forward) | _sparse_arrays("postings", forward.T.tocsr())
        storage.write(folder, {"ids": ids, **arrays})


def load(folder: Path) -> tuple[NDArray[np.int64], Space]:
    arrays = storage.read(folder)
    if "vectors" in arrays:
        return arrays["ids"], space_of(arrays["vectors"])
    space = Sparse(_sparse_matrix("rows", arrays))
    space.postings = _sparse_matrix("postings", arrays)
    return arrays["ids"], space


def join(folder: Path, shards: Sequence[Path]) -> None:
    """Copy saved spaces into one, so that a scan is a single product. Nothing is computed again."""
    ids = storage.stored_ids(shards)
    matrices = (load(shard)[1].matrix for shard in shards)
    if isinstance(load(shards[0])[1], Sparse):
        save(folder, ids, stack([matrix.copy() for matrix in matrices]))
    else:
        storage.write(folder, {"ids": ids, "vectors": matrices})


_CSR_FIELDS = ("data", "indices", "indptr")


def _sparse_arrays(name: str, matrix: Matrix) -> dict[str, NDArray[Any]]:
    matrix.sum_duplicates()
    return {f"{name}-{field}": np.asarray(getattr(matrix, field)) for field in (*_CSR_FIELDS, "shape")}


def _sparse_matrix(name: str, arrays: storage.Arrays) -> Matrix:
    from scipy.sparse import csr_array

    fields = tuple(arrays[f"{name}-{field}"] for field in _CSR_FIELDS)
    return csr_array(fields, shape=tuple(arrays[f"{name}-shape"]))
