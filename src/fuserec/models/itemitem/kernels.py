"""Weighted counts of the users or baskets that two items share."""

from typing import Any

import numpy as np

from fuserec.kernels.compiling import kernel


@kernel
def gram(
    holder_indptr: Any,
    holders: Any,
    indptr: Any,
    items: Any,
    values: Any,
    row_weights: Any,
    first: int,
    last: int,
    out: Any,
) -> None:
    """Fill some rows of RᵀWR from the diagonal rightwards. `holders` is the pattern of Rᵀ.

    With no `values`, R holds ones.
    """
    for item in range(first, last):
        sums = out[item]
        sums[:] = 0
        for row in holders[holder_indptr[item] : holder_indptr[item + 1]]:
            weight, place = row_weights[row], indptr[row + 1] - 1
            if not len(values):
                while items[np.uint64(place)] > item:
                    sums[np.uint64(items[np.uint64(place)])] += weight
                    place -= 1
                sums[item] += weight
                continue
            while items[np.uint64(place)] > item:
                place -= 1
            weight *= values[place]
            for later in range(place, indptr[row + 1]):
                sums[np.uint64(items[np.uint64(later)])] += weight * values[np.uint64(later)]


@kernel
def earlier_events(
    items: Any, steps: Any, starts: Any, decay: float, indptr: Any, inputs: Any, weights: Any
) -> None:
    """Fill each row with the events just before its start, weighted by decay^(steps between), to length 1."""
    for row in range(len(starts)):
        first, last, squares = indptr[row], indptr[row + 1], 0.0
        for place in range(first, last):
            event = starts[row] - (last - place)
            inputs[place], weights[place] = items[event], decay ** (steps[starts[row]] - steps[event] - 1)
            squares += weights[place] ** 2
        for place in range(first, last):
            weights[place] /= squares**0.5


@kernel
def mark_largest(indptr: Any, values: Any, k: int, kept: Any) -> None:
    """In each row, the k largest of the positive values."""
    for row in range(len(indptr) - 1):
        _mark_largest(values[indptr[row] : indptr[row + 1]], k, kept[indptr[row] : indptr[row + 1]])


@kernel
def strongest_overlaps(
    holders: Any, pairs: Any, user_weights: Any, item_weights: Any, first: int, items: Any, values: Any
) -> None:
    """For each item from `first`, the largest entries of its row of RᵀWR · diag(item_weights), but its own.

    Unused places keep the value 0.
    """
    count, width = len(item_weights), items.shape[1]
    sums, met = np.zeros(count, np.float32), np.empty(count + 1, np.int32)
    found, marked = np.empty(count, np.float32), np.empty(count, np.bool_)
    for row in range(len(items)):
        item, size = first + row, 0
        sums[item] = 1  # so that it never counts as newly met
        for user in holders.indices[holders.indptr[item] : holders.indptr[item + 1]]:
            weight = user_weights[user]
            for place in range(pairs.indptr[user], pairs.indptr[user + 1]):
                other = np.uint64(pairs.indices[np.uint64(place)])
                met[np.uint64(size)] = other
                size += sums[other] == 0
                sums[other] += weight
        sums[item] = 0
        for place in range(size):
            other = np.uint64(met[place])
            found[place], sums[other] = sums[other] * item_weights[other], 0
        _mark_largest(found[:size], width, marked)
        kept = 0
        for place in range(size):
            if marked[place]:
                items[row, kept], values[row, kept] = met[place], found[place]
                kept += 1


@kernel
def _mark_largest(values: Any, k: int, kept: Any) -> None:
    """Of values that tie, the first are kept."""
    least, ties = _kth_largest(values, k), k
    for place in range(len(values)):
        kept[place] = values[place] > least
        ties -= kept[place]
    for place in range(len(values) if least > 0 else 0):
        if ties == 0:
            break
        if values[place] == least:
            kept[place] = True
            ties -= 1


@kernel
def _kth_largest(values: Any, k: int) -> Any:
    """By bisection on the bits of positive floats, whose counting passes vectorise as a selection cannot."""
    if len(values) <= k:
        return np.float32(0)
    bits, found = values.view(np.int32), np.zeros(1, np.int32)
    for shift in range(30, -1, -1):
        trial, above = np.int32(found[0] | 1 << shift), np.int32(0)
        for place in range(len(bits)):
            above = np.int32(above + np.int32(bits[place] >= trial))
        if above >= k:
            found[0] = trial
        if above == k:
            break
    return found.view(np.float32)[0]
