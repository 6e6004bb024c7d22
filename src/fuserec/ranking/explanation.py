"""A score as a sum of shares. Every part of a scorer is linear in the history, so the split is exact."""

import numpy as np

from fuserec.arrays import Floats, Ints, Rows
from fuserec.ranking.scorer import Scorer


def shares(scorer: Scorer, user: int, past: Ints, item: int) -> tuple[list[str], Ints, Floats]:
    """Each share's reason, its past item (or -1) and its size, largest first."""
    history = Rows.from_sizes(np.array([len(past)]), past)
    by_item = np.zeros(len(past), np.float32)
    others = {} if scorer.bias is None else {"popularity": scorer.bias[item]}
    if factors := scorer.factors:
        target = factors.items[item]
        if factors.unit:
            target = target / max(
                np.linalg.norm(scorer.user_vectors(np.array([user]), history, False)), 1e-20
            )
        by_item += factors.history[past] @ target / len(past) ** 0.5
        if factors.own is not None and user >= 0:
            others["own vector"] = factors.own[user] @ target
    if neighbours := scorer.neighbours:
        by_item += neighbours.column(past, item) * neighbours.history_weights(history)
    if not factors and not neighbours:
        past, by_item = past[:0], by_item[:0]
    reasons = ["past item"] * len(past) + list(others)
    items = np.concatenate([past, np.full(len(others), -1)])
    sizes = np.concatenate([by_item, np.array(list(others.values()), np.float32)])
    order = np.argsort(-sizes, kind="stable")
    return [reasons[place] for place in order], items[order], sizes[order]
