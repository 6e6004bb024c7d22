"""Time `fuserec.read` against `pandas.read_csv` plus `factorize`, as whole processes.

    python benchmarks/reading.py --rows 10000000 [--times] [--repeats 3] [--only fuserec]

The log has 12-character ids, a user for each 20 rows and an item for each 100, in random order.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import python

_PANDAS = """
import sys, pandas
log = pandas.read_csv(sys.argv[1])
(rows, users), (columns, items) = pandas.factorize(log["user_id"]), pandas.factorize(log["item_id"])
"""
PROGRAMS = {
    "fuserec": "import sys, fuserec; fuserec.read(sys.argv[1])",
    "pandas": _PANDAS,
    # What pandas needs in order to get where fuserec does: each user's distinct events in order, or pairs.
    "pandas+merge": _PANDAS
    + """
from scipy.sparse import csr_array
if "timestamp" in log:
    events = pandas.DataFrame({"user": rows, "time": log["timestamp"], "item": columns})
    events.sort_values(["user", "time"], kind="stable").drop_duplicates()
else:
    csr_array((rows >= 0, (rows, columns)))
""",
}


def write_log(path: Path, rows: int, times: bool) -> None:
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    users = pa.array([f"u{n:011x}" for n in rng.integers(1 << 44, size=rows // 20).tolist()])
    items = pa.array([f"sku-{n:08x}" for n in rng.integers(1 << 32, size=rows // 100).tolist()])
    with path.open("wb") as file:
        file.write(b"user_id,item_id" + b",timestamp" * times + b"\n")
        for start in range(0, rows, 1 << 20):
            size = min(1 << 20, rows - start)
            columns = {
                "user_id": users.take((rng.random(size) ** 2 * len(users)).astype(int)),
                "item_id": items.take((rng.random(size) ** 3 * len(items)).astype(int)),
            }
            if times:
                columns["timestamp"] = rng.integers(1_600_000_000, 1_700_000_000, size)
            csv.write_csv(
                pa.table(columns), file, csv.WriteOptions(include_header=False, quoting_style="none")
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--times", action="store_true", help="add a column of Unix seconds")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--write", type=Path, help="only write the log, to this file")
    parser.add_argument("--log", type=Path, help="time this log instead of a new one")
    args = parser.parse_args()
    if args.write:
        return write_log(args.write, args.rows, args.times)
    with tempfile.TemporaryDirectory() as folder:
        log = str(args.log or Path(folder, "log.csv"))
        if not args.log:
            python(__file__, *sys.argv[1:], "--write", log)
        rounds = [[python("-c", PROGRAMS[name], log) for name in args.only] for _ in range(args.repeats)]
    for name, runs in zip(args.only, zip(*rounds, strict=True), strict=True):
        seconds, peaks, _ = zip(*runs, strict=True)
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        print(f"{name:14}{statistics.median(seconds):7.2f} s ({spread}){max(peaks) / 2**20:9,.0f} MiB")


if __name__ == "__main__":
    main()
