"""`fuserec evaluate`."""

from json import dumps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import fuserec
from fuserec.cli.flags import Flag, Lengths, given
from fuserec.cli.lists import ListOptions
from fuserec.cli.queries import model_file, plain_warnings
from fuserec.cli.reading import ReadOptions, read_data, read_later
from fuserec.errors import FuserecError

Paths = Annotated[list[Path] | None, Parameter(negative=())]

COUNTS = {
    "users": "users scored",
    "unknown_users": "test users with no history, left out",
    "unknown_items": "test items unknown in training, which count all the same",
    "seen_pairs": "test pairs that the user had before, left out",
}


def evaluate(
    paths: Annotated[list[Path], Parameter(name="[MODEL] TEST", negative=())],
    /,
    *,
    lists: Paths = None,
    train: Paths = None,
    histories: Paths = None,
    k: Lengths = (10, 20),
    include_seen: Flag = False,
    json: Flag = False,
    options: ReadOptions = ReadOptions(),
    list_options: ListOptions = ListOptions(),
) -> None:
    """Score a saved model, or another system's lists, on held-out interactions.

    Args:
        paths: The folder of a saved model, unless --lists is given, and then the held-out log. That is read
            as the training log was, except where a flag says otherwise.
        lists: In place of a model, a file of user, item and any rank or score.
        train: With --lists, the log that they were made from, so that they are scored exactly as a model is.
        histories: A log of earlier events. Its users are scored, whether or not they were in training.
        include_seen: Score the list that includes seen items, so that repeats count.
        json: Print one JSON object.
    """
    if options.items is not None:
        raise FuserecError("A catalogue changes a model, not its test. Give --items to `train` or `update`.")
    with plain_warnings():
        if lists:
            if histories:
                raise FuserecError("--histories goes with a model. For lists, give that log as --train.")
            result = _of_lists(
                lists, paths, train, options, k=k, include_seen=include_seen, **given(list_options)
            )
        else:
            if train or given(list_options):
                raise FuserecError(
                    "--train and the --lists-... flags go with --lists. A model has its own log."
                )
            result = _of_model(paths, histories, options, k=k, include_seen=include_seen)
    if json:
        print(dumps(result, indent=2))
    else:
        _print(result, k)
        if lists and not train:
            print("Every test user and pair counts. To set these figures beside a model's, pass --train.")


def _of_model(paths: list[Path], histories: Paths, options: ReadOptions, **asked: Any) -> dict[str, float]:
    model, *test = paths
    if not test:
        raise FuserecError("Give a model and a test log, or --lists FILE and a test log.")
    rec = fuserec.load(model)
    later = read_later(histories, options, rec.data) if histories else None
    return fuserec.evaluate(rec, read_later(test, options, rec.data), histories=later, **asked)


def _of_lists(
    lists: list[Path], test: list[Path], train: Paths, options: ReadOptions, **asked: Any
) -> dict[str, float]:
    if any(model_file(path).is_file() for path in test):
        raise FuserecError(
            "Give either a model or --lists, not both. `compare --lists` sets them side by side."
        )
    log = read_data(train, options) if train else None
    held_out = read_data(test, options) if log is None else read_later(test, options, log)
    return fuserec.evaluate_lists(lists, held_out, train=log, **asked)


def _print(result: dict[str, float], ks: tuple[int, ...]) -> None:
    from fuserec.cli.output import show
    from fuserec.evaluation.foreign import FLAWS

    rows: dict[str, dict[str, object]] = {}
    for name, value in result.items():
        metric, _, length = name.partition("@")
        if length.isdecimal():
            rows.setdefault(metric, {"metric": metric})[f"@{length}"] = value
    show(list(rows.values()))
    print()
    show([_details(result, f"{metric}@{k}") for k in dict.fromkeys(ks) for metric in ("recall", "ndcg")])
    print()
    for name, words in (COUNTS | FLAWS).items():
        if result.get(name):
            print(f"{result[name]:,} {words}")
    if "heavy_from" in result:
        print(
            f"{result['heavy_users']:,} heavy users have {result['heavy_from']:,} past items or more, "
            f"and {result['light_users']:,} light users have fewer"
        )
    if result.get("new_item_pairs"):
        print(
            f"{result['new_item_pairs']:,} test pairs, of {result['new_item_users']:,} users, are on new "
            "items, which have no training event"
        )
    if f"ndcg@{ks[0]}_among_new" in result:
        print('"among new" scores those pairs in lists of new items alone')


def _details(result: dict[str, float], name: str) -> dict[str, object]:
    from fuserec.evaluation.figures import PARTS

    interval = f"{result[f'{name}_low']:.4f} to {result[f'{name}_high']:.4f}"
    row: dict[str, object] = {"detail": name, "95% interval": interval}
    return row | {title: result[f"{name}_{end}"] for end, title in PARTS.items() if f"{name}_{end}" in result}
