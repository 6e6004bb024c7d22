"""Which items occur together. That shows what in a catalogue matters."""

from typing import Any

import numpy as np

from fuserec.data import Interactions
from fuserec.models.itemitem import directed_counts, overlaps, thinned
from fuserec.models.sequences import DECAY
from fuserec.models.sparse import LONGEST_HISTORY, kept_weights
from fuserec.models.spectral import SMOOTHING

NEIGHBOURS = 100
FEWEST_STEPS = 1.5  # for each user, below which order says too little


def links(data: Interactions) -> Any:
    """A symmetric SciPy CSR matrix with no diagonal, in which popular items are held back."""
    count = len(data.items)
    if data.events.has_order and data.events.step_count >= FEWEST_STEPS * len(data.users):
        counts = directed_counts(data.events, count, DECAY)
    else:
        pairs = thinned(data.pairs, LONGEST_HISTORY)
        shared = overlaps(pairs, count, 1.0, 0.0, 0.0, kept_weights(NEIGHBOURS, data.warm))
        counts = shared.rows.to_scipy(count, shared.weights)
    counts = (counts + counts.T).tocsr()
    owners = np.repeat(np.arange(count, dtype=np.int32), np.diff(counts.indptr))
    counts.data[owners == counts.indices] = 0
    scales = (counts.sum(1) + 2 * SMOOTHING) ** -0.5
    counts.data *= scales[owners] * scales[counts.indices]
    return counts.astype(np.float32, copy=False)
