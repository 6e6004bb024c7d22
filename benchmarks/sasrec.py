"""The whole `train` command beside RecTools' SASRec, on one ordered log and the same cores.

    python benchmarks/sasrec.py DATA/events/beauty/log.csv.gz PYTHON

PYTHON has `rectools[torch]`, which caps NumPy and pandas and so needs an environment of its own. SASRec is
timed for a few epochs, and that time is multiplied.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from measuring import command

PEER = """
import sys, time, pandas
from rectools.dataset import Dataset
from rectools.models import SASRecModel
log = pandas.read_csv(sys.argv[1]).rename(columns={"user": "user_id", "item": "item_id"})
log = log.assign(weight=1, datetime=pandas.to_datetime(log.index, unit="s"))
dataset = Dataset.construct(log[["user_id", "item_id", "weight", "datetime"]])
model = SASRecModel(
    n_blocks=2, n_heads=1, n_factors=64, session_max_len=50, loss="softmax", epochs=int(sys.argv[2])
)
began = time.perf_counter()
model.fit(dataset)
print(time.perf_counter() - began)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log", type=Path)
    parser.add_argument("python")
    parser.add_argument("--timed", type=int, default=2, help="SASRec's epochs that are run")
    parser.add_argument("--epochs", type=int, default=100, help="those that it is taken to need")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours = command("train", options.log, "--ordered", "-o", Path(scratch, "model"))
        peer = [options.python, "-c", PEER, options.log.resolve(), str(options.timed)]
        epoch = float(subprocess.check_output(peer, cwd=scratch, text=True).split()[-1]) / options.timed
    print(f"fuserec {ours.seconds:.1f} s, {ours.peak / 1e9:.2f} GB; SASRec {epoch:.1f} s an epoch")
    print(f"{epoch * options.epochs / ours.seconds:.0f} times sooner than {options.epochs} epochs")


if __name__ == "__main__":
    main()
