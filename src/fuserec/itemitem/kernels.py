"""Weighted counts of the users whom two items share."""

from typing import Any

import numpy as np

from fuserec.kernels.compiling import kernel


@kernel
def gram(holders: Any, pairs: Any, user_weights: Any, first: int, last: int, out: Any) -> None:
    """Fill some rows of RᵀWR from the diagonal rightwards. `holders` is the transpose of `pairs`."""
    for item in range(first, last):
        row = out[item]
        row[:] = 0
        for user in holders.indices[holders.indptr[item] : holders.indptr[item + 1]]:
            weight, place = user_weights[user], pairs.indptr[user + 1] - 1
            while pairs.indices[np.uint64(place)] > item:
                row[np.uint64(pairs.indices[np.uint64(place)])] += weight
                place -= 1
            row[item] += weight


@kernel
def strongest_overlaps(
    holders: Any, pairs: Any, user_weights: Any, item_weights: Any, first: int, items: Any, values: Any
) -> None:
    """For each item from `first`, the largest entries of its row of RᵀWR · diag(item_weights), but its own.

    Unused places keep the value 0.
    """
    count, width = len(item_weights), items.shape[1]
    sums, met, found = np.zeros(count, np.float32), np.empty(count + 1, np.int32), np.empty(count, np.float32)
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
        least, kept = _kth_largest(found[:size], width), 0
        ties = width - np.count_nonzero(found[:size] > least)
        for place in range(size):
            if found[place] >= least and (found[place] > least or ties > 0):
                ties -= found[place] == least
                items[row, kept], values[row, kept] = met[place], found[place]
                kept += 1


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
