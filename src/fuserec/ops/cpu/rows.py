"""Kernels that treat each row alone, in one pass where PyTorch would take several."""

from typing import Any

import numpy as np
from numba import prange

from fuserec.kernels.compiling import compiled, kernel, threaded_kernel
from fuserec.ops.plain import EPSILON, SHORTEST

# Sums along a row may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_reordered = compiled(parallel=True, fastmath={"reassoc", "contract"})


@kernel
def _inverse_root(square: Any) -> Any:
    return np.float32(1) / max(np.sqrt(square), np.float32(SHORTEST))


@_reordered
def unit(vectors: Any, units: Any, inverses: Any) -> None:
    """See `Plain.unit`. `inverses` gets one over each length, for the gradient."""
    for row in prange(len(vectors)):
        square = np.float32(0)
        for column in range(vectors.shape[1]):
            square += vectors[row, column] * vectors[row, column]
        inverse = _inverse_root(square)
        inverses[row] = inverse
        for column in range(vectors.shape[1]):
            units[row, column] = vectors[row, column] * inverse


@_reordered
def unit_gradient(units: Any, inverses: Any, gradient: Any, out: Any) -> None:
    for row in prange(len(units)):
        along = np.float32(0)
        inverse = inverses[row]
        for column in range(units.shape[1]):
            along += units[row, column] * gradient[row, column]
        for column in range(units.shape[1]):
            out[row, column] = (gradient[row, column] - along * units[row, column]) * inverse


@_reordered
def fuse(weights: Any, triples: Any, units: Any, inverses: Any, cosines: Any, fused: Any) -> None:
    """See `Plain.fuse`."""
    _, blocks, size, dim = triples.shape
    for place in prange(blocks * size):
        block, row = divmod(np.int64(place), size)
        user, item = triples[0, block, row], triples[1, block, row]
        user_square = item_square = inner = np.float32(0)
        for column in range(dim):
            user_square += user[column] * user[column]
            item_square += item[column] * item[column]
            inner += user[column] * item[column]
        by_user, by_item = _inverse_root(user_square), _inverse_root(item_square)
        inverses[block, row], inverses[block, size + row] = by_user, by_item
        cosines[block, row] = inner * by_user * by_item
        unit_user, unit_item = units[block, row], units[block, size + row]
        out = fused[block, row]
        for column in range(dim):
            unit_user[column] = user[column] * by_user
        for column in range(dim):
            unit_item[column] = item[column] * by_item
        by_user, by_item = by_user * weights[0], by_item * weights[1]
        for column in range(dim):
            out[column] = user[column] * by_user + item[column] * by_item


@_reordered
def fuse_gradient(
    weights: Any, units: Any, inverses: Any, by_fused: Any, by_units: Any, by_cosines: Any, out: Any
) -> None:
    _, blocks, size, dim = out.shape
    for place in prange(blocks * size):
        block, row = divmod(np.int64(place), size)
        shared, pull = by_fused[block, row], by_cosines[block, row]
        for side in range(2):
            own, other = units[block, side * size + row], units[block, (1 - side) * size + row]
            direct = by_units[block, side * size + row]
            result = out[side, block, row]
            weight = weights[side]
            along = np.float32(0)
            inverse = inverses[block, side * size + row]
            for column in range(dim):
                slope = direct[column] + weight * shared[column] + pull * other[column]
                along += slope * own[column]
                result[column] = slope
            for column in range(dim):
                result[column] = (result[column] - along * own[column]) * inverse
        for column in range(dim):
            out[2, block, row, column] = 0


@_reordered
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
def sample(users: int, indptr: Any, indices: Any, owners: Any, picks: Any, draws: Any, out: Any) -> None:
    """See `Plain.sample`."""
    for row in prange(len(picks)):
        user, positive = owners[picks[row]], indices[picks[row]]
        start = indptr[user]
        degree = indptr[user + 1] - start
        missing = len(indptr) - 1 - users - degree
        nth = users + draws[row] % max(missing, 1)
        low, high = 0, degree
        while low < high:  # count the user's items below the nth missing one
            middle = (low + high) >> 1
            below = indices[start + middle] - middle <= nth
            low, high = (middle + 1, high) if below else (low, middle)
        out[0, row] = user
        out[1, row] = positive
        out[2, row] = nth + low if missing else positive


@threaded_kernel
def update(
    betas: Any, values: Any, gradient: Any, first: Any, second: Any, rates: Any, penalties: Any
) -> None:
    """See `Plain.update`."""
    rate, correction = rates[0], rates[1]
    take_first, take_second = np.float32(1 - betas[0]), np.float32(1 - betas[1])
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
