"""Train on synthetic power-law logs of growing size, each in a process of its own.

    python benchmarks/scale.py [--millions 1 10 100] [--device cuda] [--giants] [--model auto] [--set dim=128]

A log has a user for each 40 interactions and an item for each 200, and each user likes two genres. NDCG@20 is
on about 20,000 held-out pairs, among all items. Host memory is the whole process's peak, the log included.
"""

import argparse
import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from statistics import median

HELD_OUT = 20_000
GIANTS = 5


def held_out(pairs: int) -> int:
    return min(HELD_OUT, pairs // 10)


def log(pairs: int, giants: bool = False):
    import numpy as np

    from fuserec.data import Events, Interactions
    from fuserec.datasets.synthetic import synthetic

    sizes, wanted = (pairs // 40, pairs // 200), pairs + held_out(pairs)
    data = synthetic(*sizes, wanted * wanted // len(synthetic(*sizes, wanted)))  # makes up for the repeats
    if not giants:
        return data
    rng, users, items = np.random.default_rng(0), len(data.users), len(data.items)
    crawlers, crawled = np.nonzero(rng.random((GIANTS, items)) < 0.5)
    fans, hits = np.nonzero(rng.random((users, GIANTS)) < 0.5)
    rows, columns = np.r_[data.pairs.owners(), crawlers, fans], np.r_[data.pairs.indices, crawled, hits]
    return Interactions(data.users, data.items, Events.from_columns(users, rows, columns))


def split(pairs: int, giants: bool = False):
    return log(pairs, giants).split(held_out(pairs) / (pairs + held_out(pairs)))


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="hfgcl", help="with its fast preset, or else its paper's")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=JSON", help="the model's settings")


def build(args: argparse.Namespace):
    from fuserec import registry

    kind, given = registry.named(args.model), dict(setting.split("=") for setting in args.set)
    preset = next((name for name in ("fast", "paper") if name in kind.presets), None)
    return kind(**{"preset": preset} | {name: json.loads(value) for name, value in given.items()})


def peak_gb() -> float:
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def measure(pairs: int, args: argparse.Namespace, last: dict[str, float]) -> dict[str, float]:
    """Prints each figure as soon as it is known, beside its growth from the last log."""
    import psutil
    import torch

    import fuserec
    from fuserec.training.memory import Size, estimate

    def show(name: str, value: float) -> None:
        row[name], style = value, "," if isinstance(value, int) else ".4g"
        growth = f"{value / last[name]:7.1f}x" if name in last and name.endswith((" s", " GB")) else ""
        print(f"{name:22}{value:12{style}}{growth}", flush=True)

    began, row, rounds, model = time.perf_counter(), {}, [], build(args)
    train, test = split(pairs, args.giants)
    size = Size(len(train.users), len(train.items), len(train))
    for name, value in (*size._asdict().items(), ("generation s", time.perf_counter() - began)):
        show(name, value)
    if args.device == "cpu":  # loads the kernels; a card would compile them again for other shapes
        model.fit(log(40_000), device="cpu")
    show("before the fit GB", psutil.Process().memory_info().rss / 1e9)
    if isinstance(model, fuserec.models.Trained):
        need = estimate(model.resolved(train), size, device=torch.device(args.device).type)
        show("estimated rise GB", need.host / 1e9)
        if need.card:
            show("estimated GPU GB", need.card / 1e9)
    rec = model.fit(train, device=args.device, watch=lambda now: rounds.append((now.epoch, now.seconds)))
    show("fit s", rec.info["seconds"])
    if len(rounds) > 1:
        show("an epoch s", median((b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(rounds)))
    show("peak GB", peak_gb())
    if args.device != "cpu":
        show("peak GPU GB", torch.cuda.max_memory_reserved(args.device) / 1e9)
    for name, fitted in (("", rec), (" of popularity", fuserec.models.Popular(preset="paper").fit(train))):
        show(f"NDCG@20{name}", fuserec.evaluate(fitted, test, 20)["ndcg@20"])
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 10, 100])
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--giants", action="store_true", help="add five users and items that have half of all"
    )
    add_model_options(parser)
    args, last = parser.parse_args(), {}
    for millions in args.millions:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            last = pool.submit(measure, round(millions * 1e6), args, last).result()
        print()


if __name__ == "__main__":
    main()
