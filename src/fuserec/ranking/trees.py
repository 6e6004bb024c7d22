"""Boosted trees as arrays, and the kernel that evaluates them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Floats
from fuserec.kernels.compiling import kernel
from fuserec.kernels.simd import load, splat, store, where_above, zeros
from fuserec.kernels.threads import in_threads

LANES = 64  # rows that go through a tree together
ROWS_A_THREAD = 256 * LANES


class Trees(NamedTuple):
    """Each array has a row for each tree. Nodes are numbered splits first, each before its children."""

    features: NDArray[np.int32]
    thresholds: Floats
    """A row goes to the right child if its feature is above this."""
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    leaves: Floats

    def predict(self, rows: Floats) -> Floats:
        """The sum of the leaves that each row of features reaches."""
        out = np.empty(len(rows), np.float32)

        def fill(first: int, last: int) -> None:
            _predict(rows[first:last], *self, out[first:last])

        in_threads(fill, len(rows), ROWS_A_THREAD)
        return out

    def fits(self, features: int) -> bool:
        """Whether the kernel, which checks no bounds, can take these with so many features."""
        count, splits = self.features.shape
        shapes = [(count, splits)] * 4 + [(count, splits + 1)]
        types = [np.int32, np.float32, np.int32, np.int32, np.float32]
        if [array.shape for array in self] != shapes or [array.dtype for array in self] != types:
            return False
        children = np.stack([self.left, self.right])
        return bool(
            ((self.features >= 0) & (self.features < features)).all()
            and ((children > np.arange(splits)) & (children <= 2 * splits)).all()
            and np.isfinite(self.leaves).all()
        )


@kernel
def _predict(rows: Any, features: Any, thresholds: Any, left: Any, right: Any, leaves: Any, out: Any) -> None:
    """From the leaves up, every split picks between its children's values. So no branch depends on a row."""
    zero, splits = zeros(LANES), features.shape[1]
    columns = np.zeros((rows.shape[1], LANES), np.float32)
    values, totals = np.empty((2 * splits + 1, LANES), np.float32), np.empty(LANES, np.float32)
    for first in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - first)
        for row in range(count):
            for feature in range(rows.shape[1]):
                columns[feature, row] = rows[first + row, feature]
        total = zero
        for tree in range(len(features)):
            for leaf in range(splits + 1):
                store(values, (splits + leaf) * LANES, splat(leaves[tree, leaf], zero))
            for split in range(splits - 1, -1, -1):
                value = where_above(
                    load(columns, features[tree, split] * LANES, zero),
                    splat(thresholds[tree, split], zero),
                    load(values, right[tree, split] * LANES, zero),
                    load(values, left[tree, split] * LANES, zero),
                )
                store(values, split * LANES, value)
            total = total + load(values, 0, zero)
        store(totals, 0, total)
        for row in range(count):
            out[first + row] = totals[row]
