"""Time each feature, through Python and through the command, beside implicit's ALS with pandas.

python benchmarks/features.py data/ml-100k data/yelp2018 synthetic

`synthetic` is a made-up log the size of Amazon-book. Both sides have vectors of 64 columns, and start from
one CSV file with text ids. Commands are whole processes, with their peak memory.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import peer
import pyarrow as pa
from measuring import command, part, python, timed
from pyarrow import csv

import fuserec
from fuserec.datasets.synthetic import synthetic


def typical(work):
    """The median seconds over half a second of calls, or of one long call, and the last result."""
    times = []
    time.sleep(0.2)  # for the other side's threads to stop spinning
    while sum(times) < 0.5:
        result, seconds = timed(work)
        times.append(seconds)
    return statistics.median(times), result


def row(feature, ours, theirs, note=""):
    times = (f"{s * 1e3:.3g} ms" if s < 0.9995 else f"{s:.3g} s" for s in (ours, theirs))
    print(f"| {feature} | {' | '.join(times)} | {theirs / ours:.2g}x | {note} |", flush=True)


def versus(feature, ours, theirs):
    (quick, mine), (slow, other) = typical(ours), typical(theirs)
    row(feature, quick, slow)
    return mine, other


def through_python(train, test, folder):
    data, (matrix, *ids) = versus("read", lambda: fuserec.read(train), lambda: peer.read(train))
    ours, theirs = fuserec.read(test), peer.held_out(test, *ids)
    slow, als = typical(lambda: peer.fit(matrix))
    for name, model in (
        ("auto, least budget", fuserec.Auto(time_budget=0.01)),
        ("hfgcl", fuserec.HFGCL(preset="fast")),
    ):
        seconds, rec = typical(lambda model=model: model.fit(data, device="cpu"))
        scores = fuserec.evaluate(rec, ours, 20)["ndcg@20"], peer.evaluate(als, matrix, theirs)
        row(f"fit {name}", seconds, slow, "NDCG@20 {:.4f} and {:.4f}".format(*scores))
    saved, user, everyone = (als, matrix, *map(np.asarray, ids)), ids[0][0], np.arange(len(ids[0]))
    versus("evaluate", lambda: fuserec.evaluate(rec, ours, 20), lambda: peer.evaluate(als, matrix, theirs))
    versus("top 10, one user", lambda: rec.recommend(user), lambda: peer.recommend(*saved, 0, 10))
    versus("top 20, all", lambda: rec.recommend(k=20), lambda: peer.recommend(*saved, everyone, 20))
    versus("save", lambda: rec.save(folder / "ours"), lambda: peer.save(folder / "theirs", *saved))
    versus("load", lambda: fuserec.load(folder / "ours"), lambda: peer.load(folder / "theirs"))
    return user


def through_commands(train, test, folder, user):
    ours, theirs, lists = folder / "ours", folder / "theirs", folder / "lists.csv"
    jobs = {
        "inspect": ([train], ["inspect", train]),
        "train": ([train, "-o", ours, "--model", "hfgcl", "--preset", "fast"], ["train", train, theirs]),
        "evaluate": ([ours, test], ["evaluate", theirs, test]),
        "recommend USER": ([ours, user], ["one", theirs, user]),
        "recommend --all": ([ours, "--all", "-k", 20, "-o", lists], ["all", theirs, lists]),
    }
    for name, (arguments, job) in jobs.items():
        mine, other = command(name.split()[0], *arguments), python(peer.__file__, *job)
        row(
            f"`{name}`", mine.seconds, other.seconds, f"{mine.peak / 1e6:,.0f} and {other.peak / 1e6:,.0f} MB"
        )


def write(log, path):
    users, items = log.users.text.take(log.pairs.owners()), log.items.text.take(log.pairs.indices)
    csv.write_csv(pa.table({"user": users, "item": items}), path, csv.WriteOptions(quoting_style="none"))
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="+", help="folders with train.txt and test.txt, or synthetic"
    )
    options = parser.parse_args()
    small = synthetic(2000, 800, 40_000)
    for model in fuserec.HFGCL(preset="fast", epochs=1), fuserec.Auto(time_budget=0.01):  # loads the kernels
        fuserec.evaluate(model.fit(small.split()[0], device="cpu"), small)
    for source in options.data:
        if source.name == "synthetic":
            logs = synthetic(52_643, 91_599, 2_984_108).split()
        else:
            logs = [fuserec.read(part(source, name)) for name in ("train", "test")]
        print(f"\n{source.name}: {logs[0]!r}\n\n| | fuserec | implicit | Ratio | |\n|---|--:|--:|--:|---|")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            files = write(logs[0], folder / "train.csv"), write(logs[1], folder / "test.csv")
            through_commands(*files, folder, through_python(*files, folder))


if __name__ == "__main__":
    main()
