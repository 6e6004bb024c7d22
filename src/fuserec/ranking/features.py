"""What the trees know about each candidate."""

from typing import Any

import numpy as np

from fuserec.arrays import Floats, Rows
from fuserec.kernels.compiling import kernel
from fuserec.kernels.threads import in_threads
from fuserec.ranking import attributes, evidence
from fuserec.ranking.histories import Histories
from fuserec.ranking.scorer import USERS_A_THREAD, Scorer
from fuserec.ranking.tables import Neighbours
from fuserec.ranking.weighting import Weighting

OF_THE_LIST = 7  # the last columns
STANDARD_SCORE = -1  # the column of that feature
_NO_TIMES = np.empty(0, np.int64)


def feature_count(scorer: Scorer) -> int:
    of_evidence = evidence.OF_LINKS * len(_linking(scorer)) + evidence.OF_COSINES * bool(scorer.factors)
    of_attributes = attributes.OF_AN_ATTRIBUTE * len(attributes.attributes_among(scorer.tables))
    return of_attributes + of_evidence + 2 * len(scorer.terms) + OF_THE_LIST


def describe(scorer: Scorer, histories: Histories, shortlists: Rows, scores: Floats) -> tuple[Floats, Floats]:
    """A row for each entry of the shortlists, which are in the order of `scores`, and each list's spread.

    Saved trees name these columns by number, so their order is part of the saved format:

    - the candidate's `attributes`, beside those of the user's past items;
    - the `evidence` of each item-item table, and of the vectors;
    - each term, and then each term less its mean over the list;
    - the user's number of items, share of repeats and idle seconds;
    - the first stage's rank, score, gap to the best and standardised score.

    Differences are in units of the spread, which is the standard deviation of the list's scores.
    """
    features = np.zeros((len(scores), feature_count(scorer)), np.float32)
    spreads = np.empty(shortlists.height, np.float32)
    terms, past, events = scorer.term_scores(histories, shortlists), histories.past, histories.events
    log = events.rows.indptr, events.pairs.indptr, _NO_TIMES if events.times is None else events.times
    rows, linking = histories.rows.astype(np.int64, copy=False), _linking(scorer)
    compared = attributes.attributes_among(scorer.tables)
    vectors = (scorer.item_vectors, scorer.item_scales) if scorer.factors else None

    def fill(first: int, last: int) -> None:
        items = past.indptr[first : last + 1], past.indices
        indptr, offset = shortlists.indptr[first : last + 1], 0
        for values, is_category in compared:
            attributes.compare(*items, values, is_category, indptr, shortlists.indices, features, offset)
            offset += attributes.OF_AN_ATTRIBUTE
        for table in linking:
            evidence.links(*items, *table.rows, table.weights, indptr, shortlists.indices, features, offset)
            offset += evidence.OF_LINKS
        if vectors is not None:
            evidence.cosines(*items, *vectors, indptr, shortlists.indices, features, offset)
        _describe(indptr, terms, scores, rows[first:last], *log, histories.now, features, spreads[first:last])

    in_threads(fill, shortlists.height, USERS_A_THREAD)
    return features, spreads


def _linking(scorer: Scorer) -> list[Neighbours]:
    """The item-item tables with a term in which all past items count alike."""
    names = {term.table for term in scorer.terms if term.weighting == Weighting()}
    return [table for name, table in scorer.neighbours.items() if name in names]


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
            of_terms, rest = out[place, -OF_THE_LIST - 2 * count :], out[place, -OF_THE_LIST:]
            for term in range(count):
                of_terms[term] = terms[place, term]
                of_terms[count + term] = (terms[place, term] - means[term]) * scale
            rest[0] = items
            rest[1] = 1 - items / max(events, 1)
            rest[2] = idle
            rest[3] = place - first
            rest[4] = scores[place]
            rest[5] = (scores[first] - scores[place]) * scale
            rest[6] = (scores[place] - mean) * scale
