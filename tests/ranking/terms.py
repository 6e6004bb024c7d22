"""A random log of events and a random sum of many terms, beside the same model as plain float64 formulas."""

from dataclasses import dataclass
from math import exp, log1p
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fuserec.data import Events, Ids, Interactions, Kinds
from fuserec.data.arrow import text_array
from fuserec.ranking import Factors, Neighbours, Recommender, Scorer, Term, Weighting
from fuserec.ranking.trees import Trees
from tests.ranking.reference import log

DAY = 86_400
KINDS = "view", "cart", "buy"
WEIGHTINGS = [
    Weighting(decay, lifetime, kind, form)
    for decay in (1.0, 0.6, 0.0)
    for lifetime in (None, 3.0 * DAY)
    for kind in (None, "view", "buy", "absent")
    for form in ("share", "latest", "count")
]


class Event(NamedTuple):
    item: int
    basket: int
    """Counts up from 0."""
    seconds: int
    kind: str


def amounts(events, weighting, now, items):
    """How much each item counts, as `Weighting` words it."""
    found = [[] for _ in range(items)]
    origin = events[-1].seconds if weighting.form == "share" else now
    for event in events:
        amount = weighting.decay ** (events[-1].basket - event.basket)
        amount *= exp((event.seconds - origin) / (weighting.lifetime or np.inf))
        if amount > 1e-3 and weighting.kind in (None, event.kind):
            found[event.item].append(amount)
    if weighting.form == "count":
        return np.array([log1p(sum(own)) for own in found])
    latest = np.array([max(own, default=0.0) for own in found])
    return latest / (np.linalg.norm(latest) or 1) if weighting.form == "share" else latest


@dataclass
class Shop:
    """User n is "u<n>" and item n is "i<n>"."""

    rec: Recommender
    events: list
    rejected: list
    tables: dict

    @property
    def now(self):
        return max(events[-1].seconds for events in self.events)

    def term_scores(self, user):
        """A row for each item and a column for each term."""
        return np.column_stack([self._term_scores(user, term) for term in self.rec.scorer.terms])

    def scores(self, user):
        return self.term_scores(user) @ [term.weight for term in self.rec.scorer.terms]

    def eligible(self, user, scope):
        every = set(range(self.rec.scorer.size))
        bought = {event.item for event in self.events[user] if event.kind == "buy"}
        return {"new": every - bought, "any": every, "seen": bought}[scope] - self.rejected[user]

    def _term_scores(self, user, term):
        table = self.tables[term.table]
        if isinstance(table, np.ndarray):
            return table
        own = amounts(self.events[user], term.weighting, self.now, self.rec.scorer.size)
        if isinstance(table, Factors):
            vector = own @ table.history + (0 if table.own is None else table.own[user])
            return table.items @ vector / ((np.linalg.norm(vector) or 1) if table.unit else 1)
        matrix, power = table
        return own @ matrix * len({event.item for event in self.events[user]}) ** (0.5 - power)


TABLES = "unit", "plain", "sparse", "dense", "thin", "bias", "trend"


def shop(seed=0, names=TABLES, users=7, items=40):
    random = np.random.default_rng(seed)
    events = [_history(random, items) for _ in range(users - 1)]
    events.append([Event(item, 0, 0, "buy") for item in range(items)])  # so that every item has an event
    rejected = [set(random.integers(items, size=3).tolist()) for _ in events]
    exact = {name: table for name, table in _tables(random, users, items).items() if name in names}
    scorer = Scorer(items, **{name: _for_scorer(name, table) for name, table in exact.items()})
    terms = [
        Term(name, WEIGHTINGS[choice], random.normal() / 4)
        for name, table in exact.items()
        for choice in random.choice(len(WEIGHTINGS), 1 if isinstance(table, np.ndarray) else 11)
    ]
    return Shop(Recommender(_log(events, rejected, items), scorer.with_terms(terms)), events, rejected, exact)


def random_trees(features, seed=0, count=20):
    """Each has a root and two more splits."""
    random = np.random.default_rng(seed)
    return Trees(
        random.integers(features, size=(count, 3), dtype=np.int32),
        random.standard_normal((count, 3), np.float32) / 4,
        np.tile(np.array([1, 3, 5], np.int32), (count, 1)),
        np.tile(np.array([2, 4, 6], np.int32), (count, 1)),
        random.standard_normal((count, 4), np.float32),
    )


def _history(random, items):
    """Baskets may share a time, and items come back."""
    events, seconds, liked = [], 0, random.integers(items, size=8).tolist()
    for basket in range(random.integers(1, 18)):
        seconds += int(random.integers(4)) * DAY
        chosen = random.choice(liked, 3).tolist(), random.choice(KINDS, 3).tolist()
        events += [Event(item, basket, seconds, kind) for item, kind in sorted({*zip(*chosen, strict=True)})]
    return events


def _log(histories, rejected, items):
    rows = [(user, *event) for user, events in enumerate(histories) for event in events]
    users, numbers, baskets, seconds, kinds = map(np.array, zip(*rows, strict=True))
    codes = np.array([KINDS.index(kind) for kind in kinds], np.int16)
    columns = users, numbers, seconds * 10**9, baskets.astype(np.int32), Kinds(codes, KINDS, ("buy",))
    return Interactions(
        _ids("u", len(histories)),
        _ids("i", items),
        Events.from_columns(len(histories), *columns),
        baskets=_ids("b", baskets.max() + 1),
        rejected=log([(f"u{user}", f"i{item}") for user, own in enumerate(rejected) for item in own]),
    )


def _ids(letter, count):
    return Ids(text_array(f"{letter}{number}" for number in range(count)))


def _tables(random, users, items):
    def normal(*shape):
        return random.standard_normal(shape, np.float32).astype(np.float64)

    return {
        "unit": Factors(normal(items, 5), normal(items, 5), normal(users, 5), unit=True),
        "plain": Factors(normal(items, 3), normal(items, 3)),
        "sparse": (normal(items, items) * (random.random((items, items)) < 0.2), 0.3),
        "dense": (normal(items, items), 0.0),
        "thin": (normal(items, items) * (random.random((items, items)) < 0.01), 1.0),
        "bias": normal(items),
        "trend": normal(items),
    }


def _for_scorer(name, table):
    if isinstance(table, Factors | np.ndarray):
        return table
    matrix, power = table
    return Neighbours.dense(matrix, power) if name == "dense" else Neighbours.sparse(csr_array(matrix), power)
