"""What is lost by not training again: on users who were left out, and through updates.

python benchmarks/updates.py data/yelp2018 [--models auto hfgcl]
"""

import argparse
from pathlib import Path

import numpy as np
from measuring import part, timed

import fuserec
from fuserec import registry
from fuserec.evaluation import Holdout, metrics
from fuserec.ranking import Histories

NEW, LEFT_OUT, UPDATES = 0.05, 0.1, 10


def from_histories(rec, histories, test):
    """NDCG@20 of these users, whether or not the model knows them."""
    holdout = Holdout.of(histories, test)
    users = holdout.histories.users
    fresh = histories.events_in(histories.users, rec.data.items)
    lists = rec.rank(Histories(fresh, users, rec.data.users.find(histories.users)[users]), 20).items
    truth = test.pairs.take(test.users.find(histories.users)[users])
    hits = truth.contains(np.arange(len(lists))[:, None], test.items.find(rec.data.items)[lists])
    return float(metrics.ndcg(hits, truth.sizes, 20).mean())


def measure(model, train, test):
    def ndcg(rec):
        return fuserec.evaluate(rec, test, 20)["ndcg@20"]

    rng = np.random.default_rng(0)
    whole, seconds = timed(model.fit, train)
    print(f"  a full fit: {ndcg(whole):.4f} in {seconds:.1f} s", flush=True)

    out = (rng.random(len(train.users)) < LEFT_OUT)[train.pairs.owners()]
    scores = [from_histories(rec, train.select(out), test) for rec in (model.fit(train.select(~out)), whole)]
    print(
        f"  users left out: {scores[0]:.4f} against {scores[1]:.4f}, {scores[0] / scores[1]:.1%}", flush=True
    )

    # Each pair arrives on some day, and each day adds 5% to the log.
    arrivals = np.ceil(UPDATES + np.log(1 - rng.random(len(train))) / np.log1p(NEW))
    for days in (1, UPDATES):
        rec = model.fit(train.select(arrivals <= UPDATES - days))
        before, longest = ndcg(rec), 0.0
        for day in range(UPDATES - days + 1, UPDATES + 1):
            rec, taken = timed(fuserec.update, rec, train.select(arrivals == day))
            longest = max(longest, taken)
        after = ndcg(rec)
        shares = f"{after / ndcg(whole):.1%} of a fit's, the slowest in {longest / seconds:.0%} of its time"
        print(f"  {days} updates: {before:.4f} to {after:.4f}, {shares}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders with train.txt and test.txt")
    parser.add_argument("--models", nargs="+", default=["auto", "hfgcl"])
    options = parser.parse_args()
    for folder in options.data:
        logs = [fuserec.read(part(folder, name)) for name in ("train", "test")]
        for name in options.models:
            print(f"{folder.name}, {name}: NDCG@20")
            measure(registry.named(name)(), *logs)


if __name__ == "__main__":
    main()
