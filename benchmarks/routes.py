"""The server's processor time for each list, on every route, beside that of recommend.

    python benchmarks/routes.py MODEL [--where 'price<20' --max-per brand=2]

One client asks one request at a time, each for another user, item or cart. The routes take turns.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from http.client import HTTPConnection
from urllib.parse import urlencode

import numpy as np
import psutil

import fuserec

BATCH = 500
CART = 3
K = 10


def questions(rec, where, max_per):
    """For each name, its number of lists and what makes a request."""
    random = np.random.default_rng(0)
    users, items = rec.data.users.text.to_pylist(), rec.data.items.text.to_pylist()

    def user():
        return users[random.integers(len(users))]

    def item():
        return items[random.choice(rec.data.pairs.indices)]

    def cart():
        return [item() for _ in range(CART)]

    def pairs(whose):
        return [[one, item()] for one in whose for _ in range(K)]

    def get(path, **query):
        return "GET", f"{path}?{urlencode(query, doseq=True)}", None

    def post(path, **body):
        return "POST", path, json.dumps(body)

    def many(make):
        return [make() for _ in range(BATCH)]

    def batch_with_pairs():
        whose = many(user)
        return post("/batch", users=whose, deny_pairs=pairs(whose))

    single = {
        "POST /recommend": lambda: post("/recommend", user=user()),
        "GET /recommend": lambda: get("/recommend", user=user()),
        "GET /recommend, where": lambda: get("/recommend", user=user(), where=where),
        "GET /recommend, max_per": lambda: get("/recommend", user=user(), max_per=max_per),
        "POST /recommend, deny_pairs": lambda: post(
            "/recommend", user=(one := user()), deny_pairs=pairs([one])
        ),
        "GET /similar": lambda: get("/similar", item=item()),
        "POST /complete": lambda: post("/complete", items=cart()),
        "POST /complete, user": lambda: post("/complete", items=cart(), user=user()),
        "POST /score": lambda: post("/score", pairs=pairs([user()])),
    }
    batches = {
        "POST /batch": lambda: post("/batch", users=many(user)),
        "POST /batch, where": lambda: post("/batch", users=many(user), where=where),
        "POST /batch, deny_pairs": batch_with_pairs,
        "POST /batch/similar": lambda: post("/batch/similar", items=many(item)),
        "POST /batch/complete": lambda: post("/batch/complete", baskets=many(lambda: {"items": cart()})),
        "POST /batch/complete, user": lambda: post(
            "/batch/complete", baskets=many(lambda: {"items": cart(), "user": user()})
        ),
        "POST /score, batch": lambda: post("/score", pairs=pairs(many(user))),
    }
    absent = {"where": not where, "max_per": not max_per, "complete": "cart" not in rec.pipelines}
    for lists, group in ((1, single), (BATCH, batches)):
        yield (
            lists,
            {name: ask for name, ask in group.items() if not any(map(absent.get, re.split(r"\W", name)))},
        )


def seconds_for(requests, address, server):
    connection = HTTPConnection(address, timeout=600)
    before = sum(server.cpu_times()[:2])
    for method, path, body in requests:
        connection.request(method, path, body, {"content-type": "application/json"})
        response = connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer
    return sum(server.cpu_times()[:2]) - before


def compare(group, lists, count, rounds, address, server):
    """The first of the group is the yardstick."""
    times = defaultdict(list)
    for ask in group.values():
        seconds_for([ask()], address, server)  # to warm up
    for _ in range(rounds):
        for name, ask in group.items():
            times[name].append(seconds_for([ask() for _ in range(count)], address, server) / count / lists)
    medians = {name: statistics.median(found) for name, found in times.items()}
    for name, seconds in medians.items():
        print(f"{name:30} {seconds * 1e6:7,.0f} µs a list  {seconds / next(iter(medians.values())):.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--where", action="append", default=[])
    parser.add_argument("--max-per", action="append", default=[])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rec = fuserec.load(options.model)
    print(rec)
    command = [sys.executable, "-m", "fuserec", "serve", options.model, "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://(\S+)", server.stderr.readline())[1]
            for lists, group in questions(rec, options.where, options.max_per):
                compare(group, lists, 300 if lists == 1 else 5, options.rounds, address, server)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
