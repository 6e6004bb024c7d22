"""Train with the command, as a user would, and score on each data set's test file.

python benchmarks/accuracy.py data/yelp2018 data/gowalla [--seeds 3] [-- --model hfgcl --preset fast]
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import command, part

import fuserec


def train_and_score(folder, options, seed, quiet=True):
    """The command's seconds and peak bytes, and the model's metrics."""
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        cost = command("train", part(folder, "train"), "-o", model, "--seed", seed, *options, quiet=quiet)
        return cost, fuserec.evaluate(fuserec.load(model), fuserec.read(part(folder, "test")), 20)


def main():
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders with train.txt and test.txt")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--summaries", action="store_true", help="show what train prints")
    options = parser.parse_args(sys.argv[1:cut])
    print("| Data | Recall@20 | NDCG@20 | NDCG by seed | Seconds | Peak GB |\n|---|--:|--:|---|--:|--:|")
    for folder in options.data:
        runs = [
            train_and_score(folder, sys.argv[cut + 1 :], seed, not options.summaries)
            for seed in range(options.seeds)
        ]
        recall, ndcg = ([scores[name] for _, scores in runs] for name in ("recall@20", "ndcg@20"))
        seconds, peak = statistics.median(cost.seconds for cost, _ in runs), max(c.peak for c, _ in runs)
        means = f"{statistics.mean(recall):.5f} | {statistics.mean(ndcg):.5f}"
        each = ", ".join(f"{value:.5f}" for value in ndcg)
        print(f"| {folder.name} | {means} | {each} | {seconds:.1f} | {peak / 1e9:.2f} |", flush=True)


if __name__ == "__main__":
    main()
