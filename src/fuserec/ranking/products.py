"""Kernels that multiply weighted histories by tables."""

from typing import Any

import numpy as np

from fuserec.kernels.compiling import compiled, kernel
from fuserec.kernels.simd import load, splat, store, zeros
from fuserec.ranking.rounding import length

LANES = 8  # weightings that share one pass over an item-item table


@kernel
def add_user_vectors(
    users: Any,
    indptr: Any,
    past: Any,
    amounts: Any,
    weights: Any,
    own: Any,
    history: Any,
    unit: bool,
    offset: int,
    out: Any,
) -> None:
    """From column `offset` on, add the vector that `Factors` gives each weighting, times its weight.

    `own` may have no rows.
    """
    vector = np.empty(history.shape[1], np.float32)
    for row in range(len(users)):
        for weighting in range(len(weights)):
            if weights[weighting] == 0:
                continue
            for column in range(len(vector)):
                vector[column] = own[users[row], column] if 0 <= users[row] < len(own) else 0
            for place in range(indptr[row], indptr[row + 1]):
                amount, added = amounts[place, weighting], history[past[place]]
                if amount != 0:
                    for column in range(len(vector)):
                        vector[column] += amount * added[column]
            scale = np.float32(weights[weighting] / (max(length(vector), 1e-20) if unit else 1))
            total = out[row, offset:]
            for column in range(len(vector)):
                total[column] += scale * vector[column]


@kernel
def history_scale(size: int, power: float) -> Any:
    """What `Neighbours.power` adds to the 1/√n that a weighting gives each of n items."""
    return np.float32(max(size, 1) ** (0.5 - power))


@kernel
def stacked_rows(indptr: Any, past: Any, amounts: Any, weights: Any, powers: Any, size: int) -> Any:
    """For each history, the rows of the stacked item-item tables that it reads, and how much of each.

    `weights` has a row for each table and a column for each weighting.
    """
    ends, count = np.zeros(len(indptr), np.int64), 0
    rows = np.empty(len(past) * len(weights), np.int32)
    factors = np.empty(len(rows), np.float32)
    for user in range(len(indptr) - 1):
        for table in range(len(weights)):
            scale = history_scale(indptr[user + 1] - indptr[user], powers[table])
            for place in range(indptr[user], indptr[user + 1]):
                factor = np.float32(0)
                for weighting in range(weights.shape[1]):
                    factor += weights[table, weighting] * amounts[place, weighting]
                if factor != 0:
                    rows[count], factors[count] = table * size + past[place], scale * factor
                    count += 1
        ends[user + 1] = count
    return ends, rows[:count], factors[:count]


@compiled(nogil=True, fastmath={"reassoc", "contract"})
def vector_scores(users: Any, vectors: Any, indptr: Any, candidates: Any, out: Any) -> None:
    """Each user's vector times those of their candidates."""
    for user in range(len(users)):
        for place in range(indptr[user], indptr[user + 1]):
            total, item = np.float32(0), candidates[place]
            for column in range(users.shape[1]):
                total += users[user, column] * vectors[item, column]
            out[place] = total


@kernel
def neighbour_scores(
    past_indptr: Any,
    past: Any,
    amounts: Any,
    indptr: Any,
    columns: Any,
    weights: Any,
    power: float,
    candidate_indptr: Any,
    candidates: Any,
    out: Any,
) -> None:
    """Add Σ amounts[j] · W[j, candidate] over each user's past items j, in LANES columns at once."""
    zero, slots = zeros(LANES), np.full(len(indptr) - 1, -1, np.int32)
    for user in range(len(past_indptr) - 1):
        first, last = candidate_indptr[user], candidate_indptr[user + 1]
        scale = splat(history_scale(past_indptr[user + 1] - past_indptr[user], power), zero)
        for place in range(first, last):
            slots[candidates[place]] = place - first
        for source in range(past_indptr[user], past_indptr[user + 1]):
            if not _any(amounts[source]):
                continue
            amount, start = load(amounts, source * LANES, zero) * scale, indptr[past[source]]
            if len(weights) > len(columns):  # whole rows
                for place in range(first, last):
                    weight = splat(weights[start + candidates[place]], zero)
                    store(out, place * LANES, load(out, place * LANES, zero) + amount * weight)
                continue
            for entry in range(start, indptr[past[source] + 1]):
                slot = slots[np.uint32(columns[np.uint64(entry)])]
                if slot >= 0:
                    at = (first + slot) * LANES
                    store(out, at, load(out, at, zero) + amount * splat(weights[np.uint64(entry)], zero))
        for place in range(first, last):
            slots[candidates[place]] = -1


@kernel
def _any(values: Any) -> bool:
    found = False
    for value in values:
        found |= value != 0
    return found
