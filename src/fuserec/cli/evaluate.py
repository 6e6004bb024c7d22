"""`fuserec evaluate`."""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.queries import Flag, Model
from fuserec.cli.reading import ReadOptions, read_data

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
    k: Annotated[tuple[int, ...], Parameter(name="-k", negative=())] = (10, 20),
    json: Flag = False,
    options: ReadOptions = ReadOptions(),
) -> None:
    """Score a saved model on held-out interactions.

    Args:
        test: The held-out log.
        k: The length of the lists. Repeat it for several lengths.
        json: Print one JSON object.
    """
    from fuserec.cli.output import show

    result = fuserec.evaluate(fuserec.load(model), read_data(test, options), k)
    if json:
        print(dumps(result, indent=2))
        return
    rows: dict[str, dict[str, object]] = {}
    for name, value in result.items():
        if name not in COUNTS:
            metric, _, length = name.partition("@")
            rows.setdefault(metric, {"metric": metric})[f"@{length}"] = value
    show(list(rows.values()))
    print("", *(f"{result[name]:,} {words}" for name, words in COUNTS.items() if result[name]), sep="\n")
