"""`fuserec evaluate`."""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.flags import Flag, Lengths
from fuserec.cli.queries import Model
from fuserec.cli.reading import ReadOptions, read_later

COUNTS = {
    "users": "users scored",
    "unknown_users": "test users not in the model, left out",
    "unknown_items": "test items not in the model, counted as misses",
    "seen_pairs": "test pairs that were in training, left out",
}


def evaluate(
    model: Model,
    test: Annotated[list[Path], Parameter(negative=())],
    /,
    *,
    k: Lengths = (10, 20),
    include_seen: Flag = False,
    json: Flag = False,
    options: ReadOptions = ReadOptions(),
) -> None:
    """Score a saved model on held-out interactions.

    Args:
        test: The held-out log. It is read as the model's own log was, except where a flag says otherwise.
        include_seen: Score the list that includes seen items, so that repeats count.
        json: Print one JSON object.
    """
    from fuserec.cli.output import show

    rec = fuserec.load(model)
    result = fuserec.evaluate(rec, read_later(test, options, rec.data), k, include_seen=include_seen)
    if json:
        print(dumps(result, indent=2))
        return
    rows: dict[str, dict[str, object]] = {}
    for name, value in result.items():
        if name not in COUNTS:
            metric, _, length = name.partition("@")
            rows.setdefault(metric, {"metric": metric})[f"@{length}"] = value
    show(list(rows.values()))
    print()
    for name, words in COUNTS.items():
        if result[name]:
            print(f"{result[name]:,} {words}")
