"""Each query's time beside `recommend`'s, for one request and in bulk, and `forget` beside a load and a save.

    python benchmarks/queries.py MODEL [--where brand=Acme] [--max-per brand=2]
    python benchmarks/queries.py 1000000

A number stands for a made-up model of that many items. Every model gets four made-up columns: a `brand` of
1,000 skewed values, a `price`, and a `shelf` and an `aisle` of 20 equal values. In the made-up model the
aisle follows tastes, so a user's best 2,000 items are in two aisles. Times are of the processor, on one
thread if OMP_NUM_THREADS is 1. Every filter has been used before, except in the row marked "first time".
"""

import argparse
import itertools
import tempfile
import time
from dataclasses import replace
from statistics import median

import numpy as np
import pyarrow as pa
from catalogue import made_up

import fuserec
from fuserec.data.catalogue import Catalogue, Column

K, TURN, ROUNDS = 10, 15, 3


def seconds(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def with_columns(rec):
    random, size = np.random.default_rng(0), len(rec.data.items)
    columns = {
        "brand": Column("category", pa.array((random.zipf(1.2, size) % 1000).astype(str))),
        "shelf": Column("category", pa.array(random.integers(20, size=size).astype(str))),
        "aisle": Column("category", pa.array((np.arange(size) % 20).astype(str))),
        "price": Column("number", pa.array(100 * random.random(size))),
    }
    own = {} if rec.data.attributes is None else rec.data.attributes.columns
    return replace(rec, data=replace(rec.data, catalogue=Catalogue(rec.data.items, {**columns, **own})))


def queries(rec, users, own_filters):
    """Each takes some users, and makes as many lists."""
    random = np.random.default_rng(0)
    items = rec.data.items.take(random.integers(len(rec.data.items), size=(len(users) + 1) * K)).to_pylist()
    own = {user: items[place * K : (place + 1) * K] for place, user in enumerate(users)}
    everyones = pa.table({"user": np.repeat(users, K), "item": items[:-K]})
    carts = everyones.append_column("basket", everyones["user"]).filter(np.arange(len(everyones)) % K < 3)
    prices = itertools.count(20, 1e-3)

    def pairs(some):
        return everyones if len(some) > 1 else [(some[0], item) for item in own[some[0]]]

    def filtered(**filters):
        return lambda some: rec.recommend(some, K, **filters)

    def complete(some):
        if len(some) == 1:
            return rec.complete(own[some[0]][:3], K, user=some[0])
        return rec.complete(carts, K)

    found = {
        "recommend": filtered(),
        "deny 10": filtered(deny=items[:10]),
        "allow 100": filtered(allow=items[:100]),
        "deny_pairs, 10 each": lambda some: rec.recommend(some, K, deny_pairs=pairs(some)),
        "where price<50": filtered(where="price<50"),
        "where shelf=3": filtered(where="shelf=3"),
        "where price<20, first time": lambda some: rec.recommend(some, K, where=f"price<{next(prices)}"),
        "max_per brand=2": filtered(max_per="brand=2"),
        "max_per shelf=1": filtered(max_per="shelf=1"),
        "max_per aisle=1": filtered(max_per="aisle=1"),
        **{text: filtered(**{name: text}) for name, texts in own_filters.items() for text in texts},
        "similar": lambda some: rec.similar_items(own[some[0]][0] if len(some) == 1 else items[: len(some)]),
        "score, 10 each": lambda some: rec.score(pairs(some)),
    }
    return found | ({"complete, 3 items": complete} if "cart" in rec.pipelines else {})


def measure_queries(rec, own_filters, count):
    users = rec.data.users.take(np.random.default_rng(1).permutation(len(rec.data.users))[:count]).to_pylist()
    asked = queries(with_columns(rec), users, own_filters)
    one, bulk = {name: [] for name in asked}, {name: [] for name in asked}
    for query in asked.values():
        query(users[:1])  # which compiles
    # In turns, so that a busy spell falls on all.
    for first in range(0, min(len(users), 20 * TURN), TURN):
        for name, query in asked.items():
            one[name] += [seconds(query, [user]) for user in users[first : first + TURN]]
    for _ in range(ROUNDS):
        for name, query in asked.items():
            bulk[name].append(seconds(query, users) / len(users))
    print(f"{'':28}{'one request':>20}{'a list in bulk':>20}")
    for name in asked:
        cells = [(median(times[name]), median(times["recommend"])) for times in (one, bulk)]
        print(f"{name:28}" + "".join(f"{own * 1e6:10,.0f} µs {own / base:5.2f}x" for own, base in cells))


def measure_forget(rec):
    user, item = rec.data.users.text[0].as_py(), rec.data.items.text[0].as_py()
    changes = {
        "load and save": lambda model: model,
        "forget a user": lambda model: fuserec.forget(model, user),
        "forget an item": lambda model: fuserec.forget(model, items=item),
    }
    with tempfile.TemporaryDirectory() as folder:
        rec.save(f"{folder}/before")

        def run(change):
            change(fuserec.load(f"{folder}/before")).save(f"{folder}/after")

        times = {name: min(seconds(run, change) for _ in range(ROUNDS)) for name, change in changes.items()}
    for name, own in times.items():
        print(f"{name:28}{own * 1e3:10,.0f} ms {own / times['load and save']:5.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--where", action="append", default=[])
    parser.add_argument("--max-per", action="append", default=[])
    parser.add_argument("--users", type=int, default=2000, help="how many a bulk request has")
    options = parser.parse_args()
    rec = made_up(int(options.model), 0.5) if options.model.isdecimal() else fuserec.load(options.model)
    trees = "no trees" if rec.pipeline("new").trees is None else "trees"
    print(f"{rec.scorer.size:,} items, {len(rec.scorer.tables)} tables, {trees}")
    measure_queries(rec, {"where": options.where, "max_per": options.max_per}, options.users)
    measure_forget(rec)


if __name__ == "__main__":
    main()
