"""Each trained baseline with no preset, beside the default: processor time and NDCG@20.

    python benchmarks/baselines.py FOLDER [--pairs 200000] [--models mf lightgcn]

FOLDER has train.txt and test.txt. With --pairs, a random sample of its users has about that many.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from measuring import part

import fuserec
from fuserec import registry
from fuserec.datasets.synthetic import synthetic
from fuserec.models.adapting import Baseline


def main():
    baselines = [name for name, kind in registry.models().items() if issubclass(kind, Baseline)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", type=int)
    parser.add_argument("--models", nargs="+", default=baselines)
    arguments = parser.parse_args()
    train, test = (fuserec.read(part(arguments.folder, name)) for name in ("train", "test"))
    if arguments.pairs:
        kept = np.random.default_rng(0).random(len(train.users)) < arguments.pairs / len(train)
        train = train.select(kept[train.events.rows.owners()])
    print(train)
    default = None
    for name in ("auto", *arguments.models):
        kind = registry.named(name)
        (kind() if name == "auto" else kind(epochs=1)).fit(
            synthetic(200, 200, 4500), device="cpu"
        )  # compiles
        began = time.process_time()
        rec = kind().fit(train, device="cpu")
        seconds = time.process_time() - began
        default = default or seconds
        score, epochs = fuserec.evaluate(rec, test, 20)["ndcg@20"], rec.info["settings"].get("epochs", "")
        print(
            f"{name:9} {seconds:6.1f} s {seconds / default:5.2f}x  ndcg@20 {score:.4f}  {epochs}", flush=True
        )


if __name__ == "__main__":
    main()
