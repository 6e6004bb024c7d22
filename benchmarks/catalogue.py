"""Top-10 over a catalogue of millions: the exact search against faiss's, and against the optional index.

    python benchmarks/catalogue.py 100000 1000000 4000000
    python benchmarks/catalogue.py 1100000 --train
    python benchmarks/catalogue.py MODEL

A number stands for that many made-up vectors. An index's recall depends on how clustered the vectors are,
so `--spread` sets how far they lie from their cluster's centre, in lengths of that centre. With
`--train`, the vectors are HFGCL's, from a synthetic log of 6 million pairs with up to that many items.
"""

import argparse
import statistics

import faiss
import numpy as np
from measuring import timed

import fuserec
from fuserec.data import Events, Ids, Interactions
from fuserec.data.arrow import to_arrow
from fuserec.datasets.synthetic import synthetic
from fuserec.ranking import Factors, Histories, Recommender, Scorer

USERS, DIM = 2000, 64


def made_up(items, spread):
    """Items in clusters, and users who each have 20 items from two of the clusters."""
    random, count = np.random.default_rng(0), int(items**0.5)
    vectors = random.standard_normal((items, DIM), np.float32)
    vectors *= spread
    vectors += random.standard_normal((count, DIM), np.float32)[np.arange(items) % count]
    tastes = random.integers(count, size=(USERS, 2)).repeat(10, 1)
    past = random.integers(items // count, size=tastes.shape) * count + tastes
    ids = [Ids(to_arrow(np.arange(size)).cast("string")) for size in (USERS, items)]
    data = Interactions(*ids, Events.from_columns(USERS, np.arange(USERS).repeat(20), past.ravel()))
    return Recommender(data, Scorer(items, factors=Factors(vectors, vectors)))


def report(name, search, users):
    """`search` takes user numbers."""
    one = statistics.median(timed(search, users[n : n + 1])[1] for n in range(30))
    rate = len(users) / timed(search, users)[1]
    print(f"  {name:12} one user {one * 1e3:7.2f} ms   in a batch {rate:7,.0f} users/s")


def measure(rec, recall):
    print(f"{rec.scorer.size:,} items")
    users = np.random.default_rng(1).permutation(len(rec.data.users))[:512]
    vectors = rec.scorer.user_vectors(Histories.of(rec.data))
    items = rec.scorer.item_vectors
    report(
        "faiss, exact", lambda some: faiss.knn(vectors[some], items, 10, faiss.METRIC_INNER_PRODUCT), users
    )
    report("exact", lambda some: rec.rank(Histories.of(rec.data, some), 10), users)
    worst = rec.rank(Histories.of(rec.data, users), 10).scores[:, -1]
    searched = rec.scorer.search.share_searched(vectors[users], worst)
    print(f"  the exact search goes through {searched:.1%} of the items")
    indexed, seconds = timed(rec.indexed, recall)
    if index := indexed.index:
        report("index", lambda some: indexed.rank(Histories.of(rec.data, some), 10), users)
        looked = f"{index.probes} of {index.clusters.nlist} clusters"
        print(f"  recall {index.recall:.3f} from {looked}, built in {seconds:.0f} s")
    else:
        print(
            f"  no index reaches recall {recall} sooner than the exact search ({seconds:.0f} s to find out)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogues", nargs="+")
    parser.add_argument("--spread", type=float, default=1.0)
    parser.add_argument("--train", action="store_true")
    parser.add_argument("--recall", type=float, default=0.95)
    options = parser.parse_args()
    for name in options.catalogues:
        if not name.isdigit():
            rec = fuserec.load(name)
        elif options.train:
            rec = fuserec.HFGCL(preset="fast").fit(synthetic(200_000, int(name), 6_000_000))
        else:
            rec = made_up(int(name), options.spread)
        measure(rec, options.recall)


if __name__ == "__main__":
    main()
