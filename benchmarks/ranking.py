"""Exact top-K beside implicit's `recommend` on the same vectors, for every user and for one.

    python benchmarks/ranking.py MODEL [MODEL ...]

Both leave out seen items. fuserec is asked through its public `recommend`, in ids, and returns a table.
implicit is given row numbers and each user's row of the history, ready made. Any bias is a further column of
its vectors. It has no item-item part and no trees, so for a model with those it does less work.
"""

import argparse
import os
import statistics
import time

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from measuring import timed
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import fuserec
from fuserec.ranking import Histories
from fuserec.ranking.export import item_side, user_side


def peer_of(rec):
    with threadpool_limits(1, "blas"):  # or it warns
        peer = AlternatingLeastSquares()
    vectors = rec.scorer.user_vectors(Histories.of(rec.data))
    peer.user_factors, peer.item_factors = user_side(rec.scorer, vectors), item_side(rec.scorer)
    return peer


def compare(name, ours, theirs, calls, rounds):
    """In turns, so that both meet the same machine. implicit gets the better of one BLAS thread and all."""

    def median(work, threads):
        time.sleep(0.2)  # for the other's threads to stop spinning
        with threadpool_limits(threads, "blas"):
            return statistics.median(timed(work, call)[1] for call in range(calls))

    ours(0)
    runs = [
        (median(ours, 1), min(median(theirs, threads) for threads in {1, os.cpu_count()}))
        for _ in range(rounds)
    ]
    mine, peer = (statistics.median(side) * 1e3 for side in zip(*runs, strict=True))
    ratios = " ".join(f"{slow / quick:.1f}" for quick, slow in runs)
    print(f"  {name:18} fuserec {mine:9.3f} ms   implicit {peer:9.3f} ms   {peer / mine:.1f}x ({ratios})")


def measure(rec, rounds):
    peer, history = peer_of(rec), csr_matrix(rec.data.to_scipy())
    everyone = np.arange(len(rec.data.users))
    some = np.random.default_rng(0).permutation(everyone)[:1000].tolist()
    ids, rows = rec.data.users.take(some).to_pylist(), [history[user] for user in some]
    if not rec.scorer.neighbours and rec.pipeline("new").trees is None:
        ours = rec.rank(Histories.of(rec.data, everyone[some]), 20).items
        same = ours == peer.recommend(everyone[some], history[some], 20)[0]
        print(f"  the two agree on {same.mean():.2%} of the places in {len(some):,} lists")
    compare(
        "top 20, all users",
        lambda _: rec.recommend(k=20),
        lambda _: peer.recommend(everyone, history, 20),
        1,
        rounds,
    )
    compare(
        "top 10, one user",
        lambda call: rec.recommend(ids[call], 10),
        lambda call: peer.recommend(some[call], rows[call], 10),
        len(some),
        rounds,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for model in options.models:
        print(rec := fuserec.load(model))
        measure(rec, options.rounds)


if __name__ == "__main__":
    main()
