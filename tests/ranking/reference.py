"""Random models of every shape, each beside the same model as dense float64 formulas."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fuserec.arrays import Rows
from fuserec.data import Events, Ids, Interactions
from fuserec.data.arrow import text_array
from fuserec.ranking import Factors, Neighbours, Recommender, Scorer

SHAPES = [
    "+".join(filter(None, parts))
    for parts in product(
        ["", "factors", "factors+own", "factors+unit", "factors+own+unit"],
        ["", "bias"],
        ["", "sparse", "dense"],
    )
    if any(parts)
]
FULL = "factors+own+unit+bias+sparse"


def log(pairs, times=None, integer=False):
    """Interactions from (user, item) pairs, or from "user:item,item user:item"."""
    if isinstance(pairs, str):
        entries = (entry.split(":") for entry in pairs.split())
        pairs = [(user, item) for user, items in entries for item in items.split(",")]
    (users, rows), (items, columns) = (
        Ids.number(text_array(map(str, side)), integer) for side in zip(*pairs, strict=True)
    )
    times = None if times is None else np.array(times)
    return Interactions(users, items, Events.from_columns(len(users), rows, columns, times))


def titled(rec, titles):
    return replace(rec, data=replace(rec.data, titles=text_array(titles)))


def by_bias(data, **scores):
    """A model that gives everyone these scores, and 0 for the other items."""
    bias = np.array([scores.get(item, 0) for item in data.items.text.to_pylist()], np.float32)
    return Recommender(data, Scorer(len(bias), bias=bias))


@dataclass
class Case:
    """User n is "u<n>" and item n is "i<n>"."""

    rec: Recommender
    seen: np.ndarray
    arrays: dict
    parts: list

    def vector(self, user, past):
        vector = self.arrays["history"][sorted(past)].sum(0) / np.sqrt(len(past))
        if "own" in self.parts and user is not None:
            vector += self.arrays["own"][user]
        return vector / np.linalg.norm(vector) if "unit" in self.parts else vector

    def past(self, user):
        return set(np.flatnonzero(self.seen[user]))

    def scores(self, user, past=None):
        past = self.past(user) if past is None else past
        scores = np.zeros(self.seen.shape[1])
        if "factors" in self.parts:
            scores += self.arrays["items"] @ self.vector(user, past)
        if "bias" in self.parts:
            scores += self.arrays["bias"]
        if "sparse" in self.parts or "dense" in self.parts:
            scores += self.arrays["weights"][sorted(past)].sum(0) / len(past) ** 0.3
        return scores


def case(shape=FULL, seed=0, users=11, items=70, dim=6):
    random, parts = np.random.default_rng(seed), shape.split("+")
    seen = random.random((users, items)) < 0.1
    seen[np.arange(users), random.integers(items, size=users)] = True
    seen[random.integers(users, size=items), np.arange(items)] = True
    data = log([(f"u{user}", f"i{item}") for user, item in zip(*seen.nonzero(), strict=True)])
    sizes = {"items": (items, dim), "history": (items, dim), "own": (users, dim), "bias": items}
    a = {name: random.standard_normal(size, np.float32) for name, size in sizes.items()}
    factors = neighbours = None
    if "factors" in parts:
        factors = Factors(a["items"], a["history"], a["own"] if "own" in parts else None, "unit" in parts)
    if "dense" in parts:
        a["weights"] = random.standard_normal((items, items), np.float32)
        neighbours = Neighbours.dense(a["weights"], 0.3)
    if "sparse" in parts:
        kept = random.random((items, items)) < 0.2
        a["weights"] = random.standard_normal((items, items), np.float32) * kept
        neighbours = Neighbours(Rows.from_pairs(*kept.nonzero(), items), a["weights"][kept], 0.3)
    scorer = Scorer(
        items, factors=factors, bias=a["bias"] if "bias" in parts else None, neighbours=neighbours
    )
    exact = {name: values.astype(np.float64) for name, values in a.items()}
    return Case(Recommender(data, scorer, {"model": shape}), seen, exact, parts)


def assert_best(rows, scores, eligible, k, key="item_id"):
    """The rows are the min(k, eligible) best, in order, with their true scores."""
    found = [int(row[key][1:]) for row in rows]
    assert len(set(found)) == len(found) == min(k, len(eligible))
    assert set(found) <= set(eligible)
    assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
    np.testing.assert_allclose([row["score"] for row in rows], scores[found], atol=1e-4)
    np.testing.assert_allclose(scores[found], np.sort(scores[sorted(eligible)])[::-1][:k], atol=1e-4)
