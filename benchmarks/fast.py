"""The time to the paper's accuracy: `train --preset fast` beside four epochs of the plain baseline.

python benchmarks/fast.py data/yelp2018 [--device cuda]

On a CPU the whole command is timed, and the baseline's time is that of a few dozen steps, multiplied.
On a GPU `fit` is timed, with its kernels compiled.
"""

import argparse
import statistics
import time
from pathlib import Path

from accuracy import train_and_score
from measuring import part
from steps import plain_epoch_seconds

import fuserec

PLAIN_EPOCHS = 4


def on_cpu(folder, data, seed):
    cost, scores = train_and_score(folder, ["--model", "hfgcl", "--preset", "fast", "--device", "cpu"], seed)
    plain = PLAIN_EPOCHS * plain_epoch_seconds(data, steps=10)
    print(f"seed {seed}: {cost.seconds:.1f} s and {cost.peak / 1e9:.2f} GB, against {plain:.0f} s", end=", ")
    return plain / cost.seconds, scores


def on_card(folder, data, seed, device):
    began = time.perf_counter()
    rec = fuserec.HFGCL(preset="fast").fit(data, seed, device=device)
    seconds = time.perf_counter() - began
    print(f"seed {seed}: {seconds:.2f} s", end=", ")
    return seconds, fuserec.evaluate(rec, fuserec.read(part(folder, "test")), 20)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.txt and test.txt")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    data, cpu, runs = fuserec.read(part(options.data, "train")), options.device == "cpu", []
    fuserec.HFGCL(preset="fast", epochs=0.1).fit(data, device=options.device)  # compiles the kernels
    for seed in range(3):
        figure, scores = (
            on_cpu(options.data, data, seed) if cpu else on_card(options.data, data, seed, options.device)
        )
        runs.append((figure, scores["recall@20"], scores["ndcg@20"]))
        print(f"NDCG@20 {scores['ndcg@20']:.5f}", flush=True)
    figures, recalls, ndcgs = zip(*runs, strict=True)
    speed = f"{statistics.median(figures):.0f} times sooner" if cpu else f"{statistics.median(figures):.2f} s"
    print(f"{speed}, Recall@20 {statistics.mean(recalls):.5f}, NDCG@20 {statistics.mean(ndcgs):.5f}")


if __name__ == "__main__":
    main()
