"""A score as a sum of shares. Every term is linear in the past items, so the split is exact."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats, Ints
from fuserec.ranking.histories import Histories, Scope
from fuserec.ranking.pipeline import SHORTLIST, Pipeline
from fuserec.ranking.products import history_scale
from fuserec.ranking.scorer import Scorer, Term, add_user_vectors
from fuserec.ranking.tables import Factors, Neighbours
from fuserec.ranking.weighting import weigh

NO_ITEM = -1


class Shares(NamedTuple):
    """The largest first."""

    reasons: list[str]
    items: Ints
    """The past item of each, or NO_ITEM."""
    sizes: Floats


def explain(pipeline: Pipeline, history: Histories, item: int, scope: Scope) -> Shares:
    """The shares of one item's score for one history."""
    totals: defaultdict[tuple[str, int], float] = defaultdict(float)
    for term in pipeline.scorer.terms:
        for reason, past, size in _term_shares(pipeline.scorer, term, history, item):
            totals[reason, past] += term.weight * size
    if pipeline.trees is not None:
        items, scores = pipeline.scorer.rank(history, SHORTLIST, scope)
        totals["reranking", NO_ITEM] = float(pipeline.lifts(history, items, scores)[items == item].sum())
    keys = sorted(totals, key=totals.__getitem__, reverse=True)
    return Shares(
        [reason for reason, _ in keys],
        np.array([past for _, past in keys], np.int64),
        np.array([totals[key] for key in keys], np.float32),
    )


def _term_shares(
    scorer: Scorer, term: Term, history: Histories, item: int
) -> Iterator[tuple[str, int, float]]:
    table = scorer.tables[term.table]
    if isinstance(table, np.ndarray):
        yield term.reason or "popularity", NO_ITEM, float(table[item])
        return
    weighted = weigh(history, [term.weighting])
    past, amounts = weighted.past.indices, weighted.amounts[:, 0]
    if isinstance(table, Neighbours):
        sizes = amounts * table.column(past, item) * history_scale(len(past), table.power)
    else:
        target = table.items[item] / _user_length(table, history, term)
        sizes = amounts * (table.history[past] @ target)
        if table.own is not None and history.users[0] >= 0:
            yield "own vector", NO_ITEM, float(table.own[history.users[0]] @ target)
    reason = term.reason or "past item"
    # Every past item is listed, but under another reason only where it has a share.
    shown = np.arange(len(past)) if reason == "past item" else np.flatnonzero(sizes)
    for number, size in zip(past[shown].tolist(), sizes[shown].tolist(), strict=True):
        yield reason, number, size


def _user_length(table: Factors, history: Histories, term: Term) -> float:
    """What the user's vector is divided by."""
    if not table.unit:
        return 1.0
    vector = np.zeros((1, table.items.shape[1]), np.float32)
    weighted = weigh(history, [term.weighting])
    add_user_vectors(table._replace(unit=False), history.users, weighted, np.ones(1, np.float32), vector)
    return max(float(np.linalg.norm(vector)), 1e-20)
