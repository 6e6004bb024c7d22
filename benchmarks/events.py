"""The default model on logs of events, beside the simple rules. `train` gets no options.

    python benchmarks/events.py DATA [NAME ...] [--inner] [--summaries]

DATA holds events/NAME/log.csv.gz and raw/online_retail.csv.gz. With --inner, the test part is never read: the
same split is made again within the training part. Constants are set only in that way.
"""

import argparse
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import command
from pyarrow import parquet

import fuserec
from fuserec.evaluation import Holdout
from fuserec.evaluation.metrics import metrics
from fuserec.io.writing import log_table
from fuserec.ranking import Scorer, Term, UnknownIdsWarning, Weighting, requests
from fuserec.ranking.popularity import popularity

K = 10


class Task(NamedTuple):
    file: str
    reading: dict
    by: str
    share: float = 0.1
    strict: bool = False
    """The papers' protocol: the second-last event is in the history, but nothing learns from it."""
    measures: tuple = (("new", "ndcg"),)


ORDERED = {"ordered": True}
TASKS = {
    "beauty": Task("events/beauty/log.csv.gz", ORDERED, "last", strict=True),
    "ml-1m": Task("events/ml-1m/log.csv.gz", ORDERED, "last", strict=True),
    "lastfm": Task("events/lastfm/log.csv.gz", ORDERED, "last", strict=True),
    "tafeng": Task("events/tafeng/log.csv.gz", {}, "last", measures=(("any", "recall"),)),
    "online_retail": Task(
        "raw/online_retail.csv.gz", {}, "time", measures=(("any", "ndcg"), ("new", "ndcg"))
    ),
    "yoochoose": Task("events/yoochoose/log.csv.gz", {}, "last"),
    # Its latest tenth has too few returning buyers to tell models apart.
    "retailrocket": Task("events/retailrocket/log.csv.gz", {}, "time", share=0.3),
    "taobao": Task("events/taobao/log.csv.gz", {}, "time"),
    "home": Task("events/home/log.csv.gz", ORDERED, "last", strict=True),
}


class Split(NamedTuple):
    train: fuserec.Interactions
    known: fuserec.Interactions
    """All that precedes the test."""
    test: fuserec.Interactions


def split(folder, task, inner):
    known, test = fuserec.read(folder / task.file, **task.reading).split(task.share, task.by)
    if inner:
        known, test = known.split(task.share, task.by)
    return Split(known.split(by="last")[0] if task.strict else known, known, test)


def score(rec, parts, scope, metric):
    """Over every user with a test item. One whom the model lacks gets its fallback."""
    holdout = Holdout.of(parts.known, parts.test, scope)
    histories = requests.of_log(rec.data, parts.known).histories.take(holdout.histories.users)
    lists = rec.rank(histories, K, scope).items
    numbers = np.append(parts.known.items.find(rec.data.items), -1)
    return metrics(holdout.hits(numbers[lists]), holdout.relevant, K)[f"{metric}@{K}"].mean()


def rivals(train):
    """The simple rules that the log can feed, and with kinds of event two more."""
    rules = [fuserec.Popular(), fuserec.Frequent(), fuserec.NextItem()]
    rules += [] if train.times is None else [fuserec.Recent()]
    found = {rule.name: rule.fit(train) for rule in rules}
    kinds = train.events.kinds
    if kinds is not None:
        own = fuserec.Frequent(preset="paper").fit(train).scorer.tables["frequent"]
        latest = Term("own", Weighting(decay=0.99, form="latest"))
        scorer = Scorer(len(train.items), own=own, popular=popularity(train))
        found["latest viewed"] = fuserec.Recommender(
            train, scorer.with_terms([latest, Term("popular", weight=1e-4)])
        )
    return found


def purchases_only(parts):
    """The default model, with every other kind of event removed from all that it sees."""
    train = parts.train.select(parts.train.events.is_target)
    rec = fuserec.Auto().fit(replace(train, events=replace(train.events, kinds=None)))
    holdout = Holdout.of(parts.known, parts.test)
    users = parts.known.users.take(holdout.histories.users).to_pylist()
    lists = rec.rank(requests.of_users(rec.data, users).histories, K).items
    numbers = np.append(parts.known.items.find(rec.data.items), -1)
    return holdout.ndcg(numbers[lists], K)


def measure(name, parts, summaries):
    with tempfile.TemporaryDirectory() as scratch:
        log, model = Path(scratch, "train.parquet"), Path(scratch, "model")
        parquet.write_table(log_table(parts.train), log)
        cost = command("train", log, "-o", model, quiet=not summaries)
        rec = fuserec.load(model)
    others = rivals(parts.train)
    for scope, metric in TASKS[name].measures:
        scores = {rival: score(one, parts, scope, metric) for rival, one in others.items()}
        if parts.train.events.kinds is not None:
            scores["purchases only"] = purchases_only(parts)
        listed = ", ".join(f"{rival} {value:.4f}" for rival, value in scores.items())
        first_stage = replace(
            rec, pipelines={key: one._replace(trees=None) for key, one in rec.pipelines.items()}
        )
        ours = " | ".join(f"{score(one, parts, scope, metric):.4f}" for one in (rec, first_stage))
        costs = f"{cost.seconds:.0f} | {cost.peak / 1e9:.2f}"
        print(f"| {name} | {scope} | {metric}@{K} | {ours} | {listed} | {costs} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(TASKS), metavar="NAME")
    parser.add_argument("--inner", action="store_true")
    parser.add_argument("--summaries", action="store_true", help="show what train prints")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UnknownIdsWarning)  # second-last events may be of new items
    print("| Log | List | Measure | auto | Its first stage | Others | Seconds | Peak GB |")
    print("|---|---|---|--:|--:|---|--:|--:|")
    for name in options.names:
        measure(name, split(options.data, TASKS[name], options.inner), options.summaries)


if __name__ == "__main__":
    main()
