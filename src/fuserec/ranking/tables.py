"""The three kinds of table that a model learns: vectors, item-item weights, and a number for each item."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Floats, Ints, Rows
from fuserec.errors import FuserecError
from fuserec.ranking.rounding import WIDEST

LARGEST = 1e12  # below which no score overflows float32


class Factors(NamedTuple):
    """Vectors. A user's is `own[user] + Σ history[past item] / √(number of past items)`.

    So a new user needs no training, and each past item has its share in a score.

    Args:
        items: A row for each item, which a user's vector is multiplied by.
        history: A row for each item, which it adds to the vector of a user who has it.
        own: A row for each user in training, if their items do not give their whole vector.
        unit: Whether a user's vector is then scaled to length 1.
    """

    items: Floats
    history: Floats
    own: Floats | None = None
    unit: bool = False


class Neighbours(NamedTuple):
    """Item-item weights: a row for each past item, summed over a history of n items and divided by n^power.

    Args:
        rows: The items that each past item leads to. With no column indices, every row is whole.
        weights: A number for each entry of `rows`.
        power: How much a long history's sum is held back.
    """

    rows: Rows
    weights: Floats
    power: float = 0.0

    @classmethod
    def dense(cls, matrix: Floats, power: float = 0.0) -> Neighbours:
        """From a NumPy array.

        Args:
            matrix: The weight from each past item (row) to each item (column).
            power: As above.
        """
        rows = Rows(np.arange(len(matrix) + 1) * len(matrix), np.empty(0, np.int32))
        return cls(rows, np.ascontiguousarray(matrix, np.float32).reshape(-1), power)

    @classmethod
    def sparse(cls, matrix: Any, power: float = 0.0) -> Neighbours:
        """From a SciPy sparse matrix.

        Args:
            matrix: The weight from each past item (row) to each item (column).
            power: As above.
        """
        matrix = matrix.tocsr()
        rows = Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False))
        return cls(rows, matrix.data.astype(np.float32, copy=False), power)

    @property
    def is_dense(self) -> bool:
        """Whether every row is whole."""
        return len(self.weights) > len(self.rows.indices)

    def column(self, past: Ints, item: int) -> Floats:
        """The weight from each of some past items to one item.

        Args:
            past: The numbers of the past items.
            item: The number of the item.
        """
        if self.is_dense:
            return self.weights[self.rows.indptr[past] + item]
        positions, indptr = self.rows.positions(past)
        found = np.flatnonzero(self.rows.indices[positions] == item)
        owners = np.searchsorted(indptr, found, "right") - 1
        return np.bincount(owners, self.weights[positions[found]], len(past)).astype(np.float32)


Table = Factors | Neighbours | Floats
"""A plain array holds a number for each item, which is the same for every user."""


def prepared(table: Table) -> Table:
    """With arrays of the one type that the kernels are compiled for."""
    if isinstance(table, Factors):
        own = None if table.own is None else _plain(table.own)
        return Factors(_plain(table.items), _plain(table.history), own, bool(table.unit))
    if isinstance(table, Neighbours):
        return Neighbours(table.rows, _plain(table.weights), float(table.power))
    return _plain(table)


def check(name: str, table: Table, users: int, items: int) -> None:
    """Refuse a table that would give meaningless lists. The kernels check no bounds."""
    shapes: list[tuple[Floats | None, tuple[int, ...]]]
    fits = True
    if isinstance(table, Factors):
        dim = table.items.shape[-1]
        shapes = [(table.items, (items, dim)), (table.history, (items, dim)), (table.own, (users, dim))]
        if dim > WIDEST:
            raise FuserecError(f"A model's vectors can have at most {WIDEST:,} columns.")
    elif isinstance(table, Neighbours):
        count = items * items if table.is_dense else len(table.rows.indices)
        shapes = [(table.weights, (count,))]
        fits = table.rows.is_matrix(items, items, count)
        if table.is_dense:
            fits = fits and not len(table.rows.indices) and bool((table.rows.sizes == items).all())
    else:
        shapes = [(table, (items,))]
    arrays = [(array, shape) for array, shape in shapes if array is not None]
    if not fits or any(array.shape != shape for array, shape in arrays):
        raise FuserecError(f"The table {name!r} does not fit {users:,} users and {items:,} items.")
    # An extreme is NaN if any value is, and needs no array of flags.
    if not all(-LARGEST < array.min(initial=0) <= array.max(initial=0) < LARGEST for array, _ in arrays):
        raise FuserecError(f"The table {name!r} holds numbers that are not finite, or too large to multiply.")


def stacked(tables: Mapping[str, Neighbours]) -> tuple[Neighbours | None, dict[str, Neighbours]]:
    """The tables one below the other, so that one pass reads them all, and each as a view of that."""
    if len(tables) <= 1:
        return next(iter(tables.values()), None), dict(tables)
    sparse = {name: _with_indices(table) for name, table in tables.items()}
    rows = Rows.from_sizes(
        np.concatenate([table.rows.sizes for table in sparse.values()]),
        np.concatenate([table.rows.indices for table in sparse.values()]),
    )
    weights = np.concatenate([table.weights for table in sparse.values()])
    views, start = {}, 0
    for name, table in sparse.items():
        entries = slice(start, start + len(table.weights))
        own_rows = Rows(table.rows.indptr, rows.indices[entries])
        views[name] = Neighbours(own_rows, weights[entries], table.power)
        start = entries.stop
    return Neighbours(rows, weights), views


def widened(table: Table, numbers: Ints, size: int) -> Table:
    """The table among so many items, where its own have these rising numbers. The others get no support."""
    if len(numbers) == size:
        return table
    if isinstance(table, Factors):
        return table._replace(
            items=_spread(table.items, numbers, size), history=_spread(table.history, numbers, size)
        )
    if isinstance(table, Neighbours):
        rows = _with_indices(table).rows
        return table._replace(rows=Rows.from_sizes(_spread(rows.sizes, numbers, size), numbers[rows.indices]))
    return _spread(table, numbers, size, fill=float(table.min(initial=0)))


def _spread(values: NDArray[Any], numbers: Ints, size: int, fill: float = 0) -> NDArray[Any]:
    spread = np.full((size, *values.shape[1:]), fill, values.dtype)
    spread[numbers] = values
    return spread


def unit_rows(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    units: Floats = vectors / np.maximum(lengths, np.float32(1e-20))[:, None]
    return units


def _with_indices(table: Neighbours) -> Neighbours:
    if not table.is_dense:
        return table
    size = table.rows.height
    return table._replace(rows=Rows(table.rows.indptr, np.tile(np.arange(size, dtype=np.int32), size)))


def _plain(values: Floats) -> Floats:
    if values.dtype == np.float32 and values.flags.c_contiguous and values.flags.writeable:
        return values
    return np.array(values, np.float32, order="C")
