"""What the trees know about each candidate."""

from typing import Any

import numpy as np

from fuserec.arrays import Floats, Rows
from fuserec.kernels.compiling import kernel
from fuserec.ranking.histories import Histories
from fuserec.ranking.scorer import Scorer

OF_THE_USER, OF_THE_MIX = 3, 4
_NO_TIMES = np.empty(0, np.int64)


def feature_count(scorer: Scorer) -> int:
    return 2 * len(scorer.terms) + OF_THE_MIX + OF_THE_USER


def describe(scorer: Scorer, histories: Histories, shortlists: Rows, scores: Floats) -> tuple[Floats, Floats]:
    """A row for each entry of the shortlists, which are in the order of `scores`, and each list's spread.

    The columns are each term, and the same less its mean over the list; the user's number of items, share of
    repeats and idle time; and the first stage's rank, score, gap to the best and standardised score.
    Differences are in units of the spread, which is the standard deviation of the list's scores.
    """
    events = histories.events
    features = np.empty((len(scores), feature_count(scorer)), np.float32)
    spreads = np.empty(shortlists.height, np.float32)
    _describe(
        shortlists.indptr,
        scorer.term_scores(histories, shortlists),
        scores,
        histories.rows.astype(np.int64, copy=False),
        events.rows.indptr,
        events.pairs.indptr,
        _NO_TIMES if events.times is None else events.times,
        histories.now,
        features,
        spreads,
    )
    return features, spreads


@kernel
def _describe(
    indptr: Any,
    terms: Any,
    scores: Any,
    rows: Any,
    event_indptr: Any,
    pair_indptr: Any,
    times: Any,
    now: int,
    out: Any,
    spreads: Any,
) -> None:
    count = terms.shape[1]
    for user in range(len(rows)):
        first, last, row = indptr[user], indptr[user + 1], rows[user]
        events = event_indptr[row + 1] - event_indptr[row] if row >= 0 else 0
        items = pair_indptr[row + 1] - pair_indptr[row] if row >= 0 else 0
        idle = max(now - times[event_indptr[row + 1] - 1], 0) / 1e9 if events and len(times) else 0.0
        means, mean, variance = np.zeros(count, np.float32), 0.0, 0.0
        for place in range(first, last):
            mean += scores[place] / (last - first)
            for term in range(count):
                means[term] += terms[place, term] / np.float32(last - first)
        for place in range(first, last):
            variance += (scores[place] - mean) ** 2 / (last - first)
        spreads[user] = variance**0.5
        scale = np.float32(1 / (spreads[user] + 1e-12))
        for place in range(first, last):
            features, rest = out[place], out[place, 2 * count :]
            for term in range(count):
                features[term] = terms[place, term]
                features[count + term] = (terms[place, term] - means[term]) * scale
            rest[0], rest[1], rest[2] = items, 1 - items / max(events, 1), idle
            rest[3], rest[4] = place - first, scores[place]
            rest[5], rest[6] = (scores[first] - scores[place]) * scale, (scores[place] - mean) * scale
