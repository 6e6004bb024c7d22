"""Array types that every layer shares."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Rows(NamedTuple):
    """The pattern of a sparse matrix: row r holds `indices[indptr[r]:indptr[r + 1]]`.

    A row is in rising order, unless it is a history or a list of candidates.
    Offsets are int64 and columns int32, so a pair costs four bytes and their number has no limit.
    """

    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]

    @classmethod
    def empty(cls, height: int) -> Rows:
        return cls(np.zeros(height + 1, np.int64), np.empty(0, np.int32))

    @classmethod
    def from_sizes(cls, sizes: Ints, indices: Ints) -> Rows:
        indptr = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=indptr[1:])
        return cls(indptr, np.ascontiguousarray(indices, np.int32))

    @classmethod
    def from_pairs(cls, rows: Ints, columns: Ints, height: int) -> Rows:
        """The distinct pairs among those given, in any order."""
        keys = rows.astype(np.int64)
        keys <<= 32
        keys |= columns
        keys.sort()
        distinct = np.ones(len(keys), bool)
        distinct[1:] = keys[1:] != keys[:-1]
        keys = keys[distinct]
        indptr = np.searchsorted(keys, np.arange(height + 1) << 32)
        return cls(indptr, keys.astype(np.int32))

    @classmethod
    def from_padded(cls, lists: Ints) -> Rows:
        """From lists of one length, which are padded with -1."""
        listed = lists >= 0
        return cls.from_sizes(listed.sum(1), lists[listed])

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.indptr[1:] - self.indptr[:-1]

    def owners(self) -> NDArray[np.int32]:
        """The row of each entry."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.sizes)

    def row(self, number: int) -> NDArray[np.int32]:
        return self.indices[self.indptr[number] : self.indptr[number + 1]]

    def take(self, rows: Ints) -> Rows:
        """The given rows, in the given order. Row -1 is empty."""
        if len(rows) == 1:  # a server's usual request, for which the general way takes ten times as long
            number = rows.item()
            row = self.row(number) if number >= 0 else self.indices[:0]
            return Rows(np.array([0, len(row)]), row)
        positions, indptr = self.positions(rows)
        return Rows(indptr, self.indices[positions])

    def positions(self, rows: Ints) -> tuple[Ints, NDArray[np.int64]]:
        """Where the entries of the given rows are, and the offsets of those rows once they are taken."""
        if len(rows) == 1:
            start, end = self.indptr[rows[0] : rows[0] + 2] if rows[0] >= 0 else (0, 0)
            return np.arange(start, end), np.array([0, end - start])
        starts = self.indptr[rows]
        sizes = np.where(rows < 0, 0, self.indptr[rows + 1] - starts)
        indptr = np.zeros(len(rows) + 1, np.int64)
        np.cumsum(sizes, out=indptr[1:])
        positions = np.repeat(starts - indptr[:-1], sizes)
        positions += np.arange(len(positions))
        return positions, indptr

    def select(self, keep: Mask) -> Rows:
        """The marked entries."""
        positions = np.flatnonzero(keep)
        return Rows(np.searchsorted(positions, self.indptr), self.indices[positions])

    def union(self, other: Rows) -> Rows:
        if not len(other.indices):
            return self
        if self.height == 1:  # as in `take`
            row = np.array(sorted({*self.indices.tolist(), *other.indices.tolist()}), np.int32)
            return Rows(np.array([0, len(row)]), row)
        rows = np.concatenate([self.owners(), other.owners()])
        return Rows.from_pairs(rows, np.concatenate([self.indices, other.indices]), self.height)

    def locate(self, rows: Ints, columns: Ints) -> Ints:
        """The position of each (row, column), or -1 where it is no entry. Column -1 never is."""
        if not len(self.indices):
            return np.full(np.broadcast(rows, columns).shape, -1)
        keys = self.owners().astype(np.int64) << 32 | self.indices
        wanted = rows.astype(np.int64) << 32 | columns
        positions = np.searchsorted(keys, wanted)
        return np.where(keys.take(positions, mode="clip") == wanted, positions, -1)

    def contains(self, rows: Ints, columns: Ints) -> Mask:
        return self.locate(rows, columns) >= 0

    def is_matrix(self, height: int, width: int, count: int) -> bool:
        """Whether a kernel, which checks no bounds, can read this as so many entries of that shape."""
        return bool(
            (self.indptr.dtype.name, self.indices.dtype.name) == ("int64", "int32")
            and (self.indptr.shape, self.indices.ndim) == ((height + 1,), 1)
            and (self.indptr[0], self.indptr[-1]) == (0, count)
            and (self.sizes >= 0).all()
            and 0 <= self.indices.min(initial=0) <= self.indices.max(initial=0) < width
        )

    def to_scipy(self, width: int, values: NDArray[Any] | None = None) -> Any:
        """A `scipy.sparse.csr_array` holding `values`, or float32 ones."""
        from scipy.sparse import csr_array

        values = np.ones(len(self.indices), np.float32) if values is None else values
        # SciPy would widen the indices to match int64 offsets.
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((values, self.indices, indptr), shape=(self.height, width))

    def transpose(self, width: int) -> Rows:
        columns = self.to_scipy(width, np.ones(len(self.indices), bool)).tocsc()
        return Rows(columns.indptr.astype(np.int64), columns.indices.astype(np.int32, copy=False))
