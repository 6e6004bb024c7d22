"""`complete` beside three forms of co-occurrence, and what it costs. The default model gets no options.

    python benchmarks/carts.py DATA [NAME ...] [--inner] [--models FOLDER]

DATA and --inner are as for events.py. Of each later basket with five or more known items, three are given at
random and the rest are to be found. Times are CPU seconds of this process.
"""

import argparse
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from events import TASKS, split

import fuserec
from fuserec.arrays import Rows
from fuserec.auto.carts import Carts
from fuserec.evaluation.metrics import ndcg

K, GIVEN, SMALLEST, DRAWS = 10, 3, 5, 3
RULES = {"plain": (0, 0), "conditional": (1, 0), "cosine": (0.5, 0.5)}  # the powers of both items' counts


def baskets_of(log, items):
    """The known items of each basket, and its user's id."""
    events = log.events
    numbers = items.find(log.items)[events.items]
    rows = Rows.from_pairs(events.steps[numbers >= 0], numbers[numbers >= 0], events.step_count)
    return rows, log.users.take(events.rows.owners()[np.flatnonzero(np.diff(events.steps, prepend=-1))])


def drawn(parts):
    """The given items, the hidden ones and the user of each cart."""
    rows, users = baskets_of(parts.test, parts.train.items)
    rng, chosen = np.random.default_rng(0), np.flatnonzero(rows.sizes >= SMALLEST).repeat(DRAWS)
    shuffled = [rng.permutation(rows.row(number)) for number in chosen]
    return np.array([one[:GIVEN] for one in shuffled]), [one[GIVEN:] for one in shuffled], users.take(chosen)


def by_rules(train, given):
    baskets = baskets_of(train, train.items)[0].to_scipy(len(train.items))
    shared, counts = (baskets.T @ baskets).tocsr(), baskets.sum(0)
    lists = {name: [] for name in RULES}
    for cart in given:
        rows = shared[cart].toarray()
        for name, (source, target) in RULES.items():
            scores = counts[cart] ** -float(source) @ rows / counts**target
            scores[cart] = -np.inf
            best = np.argpartition(-scores, K)[:K]
            lists[name].append(best[np.argsort(-scores[best])])
    return lists


def cart_table(rec, given, users=None):
    owners = np.arange(len(given)).repeat(GIVEN)
    columns = {"basket": owners, "item": rec.data.items.take(given.ravel())}
    return pa.table(columns if users is None else columns | {"user": users.take(owners)})


def by_model(rec, carts):
    return rec.data.items.find(rec.complete(carts, K)["item_id"].to_pylist()).reshape(-1, K)


def scores_of(lists, hidden):
    hits = np.array([np.isin(found, wanted) for found, wanted in zip(lists, hidden, strict=True)])
    return ndcg(hits, np.array([len(wanted) for wanted in hidden]), K)


def cpu_seconds(work, repeats=3):
    """The least of a few runs."""
    spent = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        spent.append(time.process_time() - began)
    return min(spent)


def fit(train):
    """The default model. It prints how much of the fit went on carts."""
    spent = []

    def clocked(method):
        def call(*arguments):
            began, result = time.process_time(), method(*arguments)
            spent.append(time.process_time() - began)
            return result

        return call

    began = time.process_time()
    with patch.multiple(Carts, fitted=clocked(Carts.fitted), added_to=clocked(Carts.added_to)):
        rec = fuserec.Auto().fit(train)
    whole = time.process_time() - began
    print(f"Carts took {sum(spent):.1f} s of a fit of {whole:.0f} s ({sum(spent) / whole:.0%}).")
    return rec


def accuracy(rec, train, given, hidden, users):
    rules = {name: scores_of(lists, hidden) for name, lists in by_rules(train, given).items()}
    is_known = train.users.find(users.to_pylist()) >= 0
    print(f"| Customer | Baskets | {' | '.join(RULES)} | complete | Above the best |")
    for label, owners, kept in (("anonymous", None, np.ones_like(is_known)), ("known", users, is_known)):
        ours = scores_of(by_model(rec, cart_table(rec, given, owners)), hidden)[kept]
        best = max((scores[kept] for scores in rules.values()), key=np.mean)
        by_basket = (ours - best).reshape(-1, DRAWS).mean(1) / best.mean()
        gain = f"{by_basket.mean():+.1%} ± {1.96 * by_basket.std() / len(by_basket) ** 0.5:.1%}"
        theirs = " | ".join(f"{scores[kept].mean():.4f}" for scores in rules.values())
        print(f"| {label} | {len(by_basket):,} | {theirs} | {ours.mean():.4f} | {gain} |")


def speed(rec, given, users):
    """Beside `recommend` for the same users."""
    known = np.flatnonzero(rec.data.users.find(users.to_pylist()) >= 0)[:3000]
    given, users = given[known], users.take(known)
    names = users.to_pylist()
    alone, owned = cart_table(rec, given), cart_table(rec, given, users)
    some = [(rec.data.items.take(given[n]).to_pylist(), names[n]) for n in range(0, len(names), 10)]
    works = {
        "one request": (
            len(some),
            lambda: [rec.recommend(user, K) for _, user in some],
            lambda: [rec.complete(cart, K) for cart, _ in some],
            lambda: [rec.complete(cart, K, user) for cart, user in some],
        ),
        "in bulk": (
            len(names),
            lambda: rec.recommend(names, K),
            lambda: rec.complete(alone, K),
            lambda: rec.complete(owned, K),
        ),
    }
    print("| µs a list | recommend | complete | complete with a user |")
    for label, (count, *three) in works.items():
        seconds = [cpu_seconds(work) for work in three]
        cells = " | ".join(f"{1e6 * one / count:.0f} ({one / seconds[0]:.2f})" for one in seconds)
        print(f"| {label} | {cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=["online_retail", "tafeng"], metavar="NAME")
    parser.add_argument("--inner", action="store_true")
    parser.add_argument("--models", type=Path, help="keep the fitted models here, and use any that are there")
    options = parser.parse_args()
    for name in options.names:
        print(name)
        parts = split(options.data, TASKS[name], options.inner)
        folder = options.models and options.models / (f"{name}-inner" if options.inner else name)
        rec = fuserec.load(folder) if folder and folder.exists() else fit(parts.train)
        if folder:
            rec.save(folder)
        given, hidden, users = drawn(parts)
        accuracy(rec, parts.train, given, hidden, users)
        speed(rec, given, users)


if __name__ == "__main__":
    main()
