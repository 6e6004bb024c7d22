"""Which items occur together. That shows what in a catalogue matters."""

from typing import Any

import numpy as np

from fuserec.arrays import Rows
from fuserec.data import Interactions
from fuserec.models.itemitem import directed_counts, overlaps, thinned
from fuserec.models.sequences import DECAY
from fuserec.models.sparse import LONGEST_HISTORY, kept_weights
from fuserec.models.spectral import SMOOTHING

NEIGHBOURS = 100
FEWEST_STEPS = 1.5  # for each user, below which order says too little


def links(data: Interactions) -> Any:
    """A symmetric SciPy CSR matrix with no diagonal, in which popular items are held back."""
    count, events = len(data.items), data.events
    if events.has_order and events.step_count >= FEWEST_STEPS * len(data.users):
        counts = directed_counts(events, count, DECAY)
        if events.step_count < len(events):
            counts = counts + _shared(Rows.from_pairs(events.steps, events.items, events.step_count), data)
    else:
        counts = _shared(data.pairs, data)
    counts = (counts + counts.T).tocsr()
    owners = np.repeat(np.arange(count, dtype=np.int32), np.diff(counts.indptr))
    counts.data[owners == counts.indices] = 0
    scales = (counts.sum(1) + 2 * SMOOTHING) ** -0.5
    counts.data *= scales[owners] * scales[counts.indices]
    return counts.astype(np.float32, copy=False)


def _shared(groups: Rows, data: Interactions) -> Any:
    """The users or baskets that two items share. A group of n items counts 1/√n."""
    count, kept = len(data.items), kept_weights(NEIGHBOURS, data.warm)
    shared = overlaps(thinned(groups, LONGEST_HISTORY), count, 0.5, 0.0, 0.0, kept)
    return shared.rows.to_scipy(count, shared.weights)
