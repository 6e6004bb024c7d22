"""The list for a user with no history: popularity, over the stretch of time that predicts best."""

from typing import NamedTuple

import numpy as np

from fuserec.arrays import Floats
from fuserec.data import Events, Interactions
from fuserec.evaluation.metrics import ndcg
from fuserec.ranking.popularity import popularity, user_counts
from fuserec.selection.validation import DEPTH, SHARE

LIFETIMES = 0.3, 0.1, 0.03, 0.01, 0.003  # as shares of the log's span
FEWEST_PAIRS = 50


class Fallback(NamedTuple):
    scores: Floats
    days: float | None
    """In which an event fades by a factor of e, or None if it never does."""


def choose_fallback(data: Interactions) -> Fallback:
    """Judged on everyone in the latest tenth of the log, since new users are whom it serves."""
    events = data.events.targets
    lifetime = None
    if events.times is not None and len(events):
        later = events.times >= np.quantile(events.times, 1 - SHARE, method="lower")
        earlier, held = events.select(~later), events.select(later)
        if len(earlier) and len(held) >= FEWEST_PAIRS:
            lifetimes = [None, *(share * data.span / 1e9 for share in LIFETIMES)]
            lifetime = max(lifetimes, key=lambda one: _score(earlier, held, len(data.items), one))
    return Fallback(popularity(data, lifetime), None if lifetime is None else lifetime / 86_400)


def _score(earlier: Events, held: Events, items: int, lifetime: float | None) -> float:
    best = np.argsort(-user_counts(earlier, items, lifetime), kind="stable")[:DEPTH]
    places = np.full(items, DEPTH)  # the spare last place takes every other item
    places[best] = np.arange(len(best))
    truth = held.pairs.take(np.flatnonzero(held.pairs.sizes))
    hits = np.zeros((truth.height, DEPTH + 1), bool)
    hits[truth.owners(), places[truth.indices]] = True
    return float(ndcg(hits, truth.sizes, DEPTH).mean())
