"""Logs with one planted signal each, and none other."""

import numpy as np
import pyarrow as pa

from fuserec import Auto
from fuserec.testing.logs import DAY, START

LINEAR = Auto(hfgcl=None, trees=False)
USERS, ITEMS, STEPS = 500, 100, 10


def export(items, kinds=None):
    """From a users-by-days table of items."""
    users, days = np.indices(items.shape).reshape(2, -1)
    table = pa.table({"user": users, "item": items.ravel(), "time": START + days * DAY})
    return table if kinds is None else table.append_column("event", [np.resize(kinds, items.size)])


def noise(seed=0, users=USERS):
    """Distinct items at random."""
    return np.random.default_rng(seed).random((users, ITEMS)).argsort(1)[:, :STEPS]


def chains():
    """Each item is followed by the next, though a user jumps elsewhere now and then. Some users come late."""
    rng = np.random.default_rng(0)
    moves = np.where(rng.random((USERS, STEPS)) < 0.25, rng.integers(ITEMS, size=(USERS, STEPS)), 1)
    table = export((rng.integers(ITEMS, size=(USERS, 1)) + moves.cumsum(1)) % ITEMS)
    return table.filter((np.arange(STEPS) >= np.arange(USERS)[:, None] % 8).ravel())


def habits():
    """Most of a user's events are of two items of their own."""
    rng, items = np.random.default_rng(1), noise()
    favourites = np.take_along_axis(noise(2), rng.integers(2, size=items.shape), 1)
    return export(np.where(rng.random(items.shape) < 0.5, favourites, items))


def craze():
    """In the last days, five items take half of the events. Ten others were best sellers before that."""
    rng, items = np.random.default_rng(1), noise()
    hits = np.where(
        np.arange(STEPS) < 7, rng.integers(10, size=items.shape), rng.integers(95, 100, items.shape)
    )
    return export(np.where(rng.random(items.shape) < 0.5, hits, items))


def funnels():
    """A user carts an item, views another, and buys the carted one, three times over."""
    items = noise()[:, [0, 1, 0, 2, 3, 2, 4, 5, 4]]
    return export(items, ["cart", "view", "purchase"])
