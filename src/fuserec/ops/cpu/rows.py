"""Kernels that treat each row alone, in one pass where PyTorch would take several."""

import math
from typing import Any

import numba
import numpy as np
from numba import prange

from fuserec.ops.plain import EPSILON, SHORTEST
from fuserec.simd import threaded_kernel

# Sums along a row may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_reordered: Any = numba.njit(cache=True, parallel=True, error_model="numpy", fastmath={"reassoc", "contract"})


@_reordered  # type: ignore[untyped-decorator]
def unit(vectors: Any, units: Any, inverses: Any) -> None:
    for row in prange(len(vectors)):
        square = np.float32(0)
        for column in range(vectors.shape[1]):
            square += vectors[row, column] * vectors[row, column]
        inverse = np.float32(1 / max(math.sqrt(square), SHORTEST))
        inverses[row] = inverse
        for column in range(vectors.shape[1]):
            units[row, column] = vectors[row, column] * inverse


@_reordered  # type: ignore[untyped-decorator]
def unit_gradient(units: Any, inverses: Any, gradient: Any, out: Any) -> None:
    for row in prange(len(units)):
        along, inverse = np.float32(0), inverses[row]
        for column in range(units.shape[1]):
            along += units[row, column] * gradient[row, column]
        for column in range(units.shape[1]):
            out[row, column] = (gradient[row, column] - along * units[row, column]) * inverse


@_reordered  # type: ignore[untyped-decorator]
def margins(triples: Any, out: Any) -> None:
    """u·j - u·i."""
    for row in prange(len(out)):
        margin = np.float32(0)
        for column in range(triples.shape[2]):
            margin += triples[0, row, column] * (triples[2, row, column] - triples[1, row, column])
        out[row] = margin


@threaded_kernel
def margins_gradient(triples: Any, gradient: Any, out: Any) -> None:
    for row in prange(len(gradient)):
        pull = gradient[row]
        for column in range(triples.shape[2]):
            out[0, row, column] = pull * (triples[2, row, column] - triples[1, row, column])
        for column in range(triples.shape[2]):
            out[1, row, column] = -pull * triples[0, row, column]
        for column in range(triples.shape[2]):
            out[2, row, column] = pull * triples[0, row, column]


@threaded_kernel
def sample(indptr: Any, indices: Any, owners: Any, users: int, picks: Any, draws: Any, out: Any) -> None:
    for row in prange(len(picks)):
        user, positive = owners[picks[row]], indices[picks[row]]
        start, degree = indptr[user], indptr[user + 1] - indptr[user]
        missing = len(indptr) - 1 - users - degree
        nth = users + draws[row] % max(missing, 1)
        low, high = 0, degree
        while low < high:  # count the user's items below the nth missing one
            middle = (low + high) >> 1
            below = indices[start + middle] - middle <= nth
            low, high = (middle + 1, high) if below else (low, middle)
        out[0, row], out[1, row], out[2, row] = user, positive, nth + low if missing else positive


@threaded_kernel
def update(
    values: Any, gradient: Any, first: Any, second: Any, rates: Any, keeps: Any, penalties: Any
) -> None:
    rate, correction = rates[0], rates[1]
    take_first, take_second = np.float32(1 - keeps[0]), np.float32(1 - keeps[1])
    for row in prange(len(values)):
        penalty = penalties[row]
        for column in range(values.shape[1]):
            slope = gradient[row, column] + penalty * values[row, column]
            mean = first[row, column] + take_first * (slope - first[row, column])
            square = second[row, column] + take_second * (slope * slope - second[row, column])
            # An idle row's moments would decay into denormal numbers, which are very slow.
            first[row, column] = mean if abs(mean) > np.float32(1e-30) else np.float32(0)
            second[row, column] = max(square, np.float32(1e-30))
            values[row, column] -= rate * mean / (np.sqrt(square * correction) + np.float32(EPSILON))
