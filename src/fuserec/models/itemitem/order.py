"""Item-item weights from order. Each basket is an example, whose inputs are the events before it."""

import math
from typing import Any, NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints, Rows
from fuserec.data import Events
from fuserec.models.itemitem import kernels
from fuserec.models.itemitem.blocks import in_blocks, nearest_items
from fuserec.models.itemitem.ridge import cholesky, degree_penalties
from fuserec.ranking import Neighbours

MOST_INPUTS = 40  # the latest events before a basket
FAINTEST = 0.01  # an input that has decayed further is left out
MOST_PRODUCTS = 4e7  # inputs times targets, above which the baskets are sampled


class Examples(NamedTuple):
    """SciPy matrices with a row for each basket and a column for each item."""

    inputs: Any
    targets: Any

    @classmethod
    def of(cls, events: Events, count: int, decay: float) -> "Examples":
        """An input has the weight decay^(baskets between), and each row of them has length 1."""
        steps = events.steps
        bounds = np.r_[np.flatnonzero(np.diff(steps, prepend=-1)), len(steps)]
        starts = bounds[:-1]
        user_starts = events.rows.indptr[np.searchsorted(events.rows.indptr, starts, "right") - 1]
        reach = 1 + int(math.log(FAINTEST) / math.log(decay)) if decay else 1
        earliest = starts[np.maximum(np.arange(len(starts)) - reach, 0)]
        sizes = starts - np.maximum(np.maximum(earliest, user_starts), starts - MOST_INPUTS)
        kept = np.flatnonzero(sizes)
        share = MOST_PRODUCTS / max(sizes @ np.diff(bounds), 1)
        kept = kept[np.random.default_rng(0).random(len(kept)) < share]

        inputs = Rows.from_sizes(sizes[kept], np.empty(sizes[kept].sum(), np.int32))
        weights = np.empty(len(inputs.indices), np.float32)
        kernels.earlier_events(events.items, steps, starts[kept], decay, *inputs, weights)
        baskets = Rows(bounds, events.rows.indices).take(kept)
        matrices = inputs.to_scipy(count, weights), baskets.to_scipy(count).copy()
        for matrix in matrices:
            matrix.sum_duplicates()
        return cls(*matrices)

    def followers(self) -> Any:
        """How much each item (column) followed each other (row)."""
        return self.inputs.T.tocsr() @ self.targets


def transitions(events: Events, count: int, k: int) -> Neighbours:
    """For each item, the shares of the k items that most often came in the next basket."""
    counts = Examples.of(events, count, 0.0).followers()
    return _strongest(counts, 1 / np.maximum(counts.sum(1), 1e-9), np.ones(count), k)


def directed_counts(events: Events, count: int, decay: float) -> Any:
    """C + Cᵀ/2 as a SciPy CSR matrix, where C is inputs by targets."""
    followers = Examples.of(events, count, decay).followers()
    return followers + followers.T / 2


def directed_overlaps(events: Events, degrees: Ints, decay: float, k: int) -> Neighbours:
    """The directed counts off their diagonal, over the roots of both items' degrees."""
    both = directed_counts(events, len(degrees), decay)
    both.data[both.indices == np.repeat(np.arange(len(degrees)), np.diff(both.indptr))] = 0
    return _strongest(both, degrees**-0.5, degrees**-0.5, k)


def forward_regression(
    events: Events,
    degrees: Ints,
    decay: float,
    penalty: float,
    k: int,
    support: int,
    seconds: float = math.inf,
) -> Neighbours:
    """Ridge regression of the targets on the inputs, in blocks. No item leads to itself."""
    from scipy.linalg import cho_solve

    count = len(degrees)
    examples = Examples.of(events, count, decay)
    by_input, by_target = examples.inputs.tocsc(), examples.followers().tocsc()
    masses = np.bincount(examples.inputs.indices, examples.inputs.data**2, count).astype(np.float32)
    penalties = degree_penalties(masses + np.float32(0.5), penalty)
    ones = np.ones(examples.inputs.shape[0], np.float32)

    def solve(group: Ints) -> tuple[Ints, Floats]:
        followed = by_target[:, group]
        items = nearest_items(followed @ (1 / degrees[group]) / np.sqrt(degrees), group, support)
        inputs = by_input[:, items].tocsr()
        factor = cholesky(Neighbours.sparse(inputs).rows, ones, penalties[items], inputs.data)
        products = followed.tocsr()[items].toarray(order="F")
        return items, cho_solve((factor, True), products, overwrite_b=True, check_finite=False).T

    return in_blocks(events.pairs, degrees.astype(np.float32), solve, k, support, seconds)


def _strongest(matrix: Any, by_row: Any, by_column: Any, k: int) -> Neighbours:
    """Each row's k largest entries, once they are scaled."""
    rows, weights, _ = Neighbours.sparse(matrix)
    weights *= by_column.astype(np.float32)[rows.indices]
    kept = np.zeros(len(weights), bool)
    kernels.mark_largest(rows.indptr, weights, k, kept)
    rows = rows.select(kept)
    return Neighbours(rows, weights[kept] * by_row.astype(np.float32).repeat(rows.sizes))
