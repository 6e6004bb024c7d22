"""The whole `train` command on made-up shops of growing size, and on logs of awkward shapes.

python benchmarks/growth.py [--millions 1 10] [--shapes]
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import command
from pyarrow import parquet

from fuserec.data import Events
from fuserec.datasets.synthetic import shop
from fuserec.io.writing import log_table


def with_first_user(log, items, times):
    """The log, with these further events of its first user."""
    events = log.events
    users = np.r_[events.rows.owners(), np.zeros(len(items), np.int32)]
    columns = np.r_[events.items, items].astype(np.int32), np.r_[events.times, times]
    return replace(log, events=Events.from_columns(len(log.users), users, *columns))


def shapes():
    log, rng = shop(5000, 10_500, 200_000), np.random.default_rng(0)
    first, count = log.times.min(), len(log.items)
    yield "an ordinary shop", log
    moments = rng.integers(first, log.end, 100_000)
    yield "one user with 100,000 events", with_first_user(log, rng.integers(count, size=100_000), moments)
    middle = np.full(10_000, first + log.span // 2)
    yield "one basket of 10,000 items", with_first_user(log, rng.permutation(count)[:10_000], middle)
    same = np.full(len(log.events), first)
    events = Events.from_columns(len(log.users), log.events.rows.owners(), log.events.items, same)
    yield "every time equal", replace(log, events=events)


def measure(name, log):
    with tempfile.TemporaryDirectory() as scratch:
        file, model = Path(scratch, "log.parquet"), Path(scratch, "model")
        parquet.write_table(log_table(log), file)
        train = command("train", file, "-o", model)
        query = command("recommend", model, "--include-seen", log.users.text[0].as_py())
    figures = f"{len(log.events):,} | {train.seconds:.0f} | {train.peak / 1e9:.2f} | {query.seconds:.1f}"
    print(f"| {name} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="*", default=[1, 10])
    parser.add_argument("--shapes", action="store_true")
    options = parser.parse_args()
    print("| Log | Events | Seconds | Peak GB | Seconds to recommend for its first user |")
    print("|---|--:|--:|--:|--:|")
    for name, log in shapes() if options.shapes else ():
        measure(name, log)
    for millions in options.millions:
        events = round(millions * 1e6)
        measure(f"{millions:g} million", shop(events // 40, events // 200, events))


if __name__ == "__main__":
    main()
