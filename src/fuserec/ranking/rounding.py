"""Vectors as small whole numbers, whose product gives an upper bound on a score.

For any user, `user · item <= |user| * (step * (rounded user · rounded item) + slack)`. By Cauchy-Schwarz, an
item's slack need only cover the length of what rounding took from it, and its own length times what rounding
takes from a user.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Floats, Ints
from fuserec.kernels.compiling import kernel
from fuserec.kernels.simd import TILE_LANES, TILE_ROWS, aligned

BLOCK = TILE_ROWS * TILE_LANES  # the items are padded to a multiple of this
WIDEST = 1 << 16  # columns, past which the whole-number sums leave a user no precision


class RoundedItems(NamedTuple):
    """The items in the order in which they are searched."""

    order: NDArray[np.int32]
    words: NDArray[np.int16]
    """A byte for each number, shaped (block, dim / 4, item in block, 2) as `whole_product` reads them."""
    steps: Floats
    slack: Floats
    longest: Floats
    """For each block, a length that no item has from there on."""

    @classmethod
    def of(cls, vectors: Floats, order: Ints) -> "RoundedItems":
        words = _no_words(len(vectors), math.ceil(vectors.shape[1] / 4))
        steps, slack, lengths = np.zeros((3, len(words) * BLOCK), np.float32)
        _round_items(vectors, order := order.astype(np.int32), words, steps, slack, lengths)
        return cls(order, words, steps, slack, largest_onwards(lengths))

    def only(self, places: Ints) -> "RoundedItems":
        """The items at these rising places of the order."""
        words = _no_words(len(places), self.words.shape[1])
        _copy_words(self.words.view(np.int32), places, words.view(np.int32))
        steps, slack = np.zeros((2, len(words) * BLOCK), np.float32)
        steps[: len(places)], slack[: len(places)] = self.steps[places], self.slack[places]
        return RoundedItems(self.order[places], words, steps, slack, self.longest[places[::BLOCK] // BLOCK])


def _no_words(items: int, quads: int) -> NDArray[np.int16]:
    words: NDArray[np.int16] = aligned((math.ceil(items / BLOCK), quads, BLOCK, 2), np.int16)
    words[:] = 0
    return words


def largest_onwards(values: Floats) -> Floats:
    """For each block, the largest value in it or after it."""
    return np.maximum.accumulate(values.reshape(-1, BLOCK).max(1)[::-1])[::-1].copy()


@kernel
def round_users(vectors: Any, depth: int) -> tuple[Any, Any]:
    """The users' directions, padded to `depth` columns, and their lengths."""
    rounded, lengths = np.zeros((len(vectors), depth), np.int16), np.empty(len(vectors), np.float32)
    for user in range(len(vectors)):
        lengths[user] = size = length(vectors[user])
        scale = _user_length(vectors.shape[1]) / max(size, 1e-300)
        for column in range(vectors.shape[1]):
            rounded[user, column] = np.int16(np.rint(vectors[user, column] * scale))
    return rounded, lengths


@kernel
def length(vector: Any) -> float:
    total = 0.0
    for value in vector:
        total += np.float64(value) ** 2
    return math.sqrt(total)


@kernel
def _user_length(dim: int) -> float:
    """As long as int16 allows, and as keeps its product with any rounded item within int32."""
    root = math.sqrt(max(dim, 4))
    return 65535 / root - root / 2


@kernel
def _copy_words(words: Any, places: Any, out: Any) -> None:
    for to, place in enumerate(places):
        for quad in range(words.shape[1]):
            out[to // BLOCK, quad, to % BLOCK, 0] = words[place // BLOCK, quad, place % BLOCK, 0]


@kernel
def _round_items(vectors: Any, order: Any, words: Any, steps: Any, slack: Any, lengths: Any) -> None:
    dim, padded = vectors.shape[1], np.zeros(4 * words.shape[1])
    # What a user's rounding and float32's can add, for each unit of an item's length.
    relative = math.sqrt(dim) / 2 / _user_length(dim) + (dim + 16) * 2.0**-23
    for place, item in enumerate(order):
        block, largest, lost = words[place // BLOCK], 1e-30, 0.0
        for column in range(dim):
            padded[column] = vectors[item, column]
            largest = max(largest, abs(padded[column]))
        scale = 127 * 256 / largest
        for quad in range(len(block)):
            for side in range(2):
                upper, lower = padded[4 * quad + side] * scale, padded[4 * quad + 2 + side] * scale
                # The word stands for `upper` with the low byte left in, so that byte is chosen first.
                low = np.int64(np.rint(lower / 256))
                word = np.int64(np.rint((upper - (low & 255)) / 256)) * 256 + (low & 255)
                block[quad, place % BLOCK, side] = word
                lost += (upper - word) ** 2 + (lower - low * 256) ** 2
        lost, size = math.sqrt(lost) / scale, length(vectors[item])
        steps[place], slack[place] = 1 / scale / _user_length(dim), lost + (size + lost) * relative
        lengths[place] = size * (1 + relative)
