"""`fuserec recommend`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.filtering import UserFilters
from fuserec.cli.flags import Flag
from fuserec.cli.queries import Count, Model, Output, Recall, check_output, plain_warnings, tell
from fuserec.cli.reading import ReadOptions, read_later
from fuserec.errors import FuserecError


def recommend(
    model: Model,
    /,
    *users: str,
    everyone: Annotated[Flag, Parameter(name="--all")] = False,
    histories: Annotated[list[Path] | None, Parameter(negative=())] = None,
    k: Count = 10,
    output: Output = None,
    include_seen: Flag = False,
    only_seen: Flag = False,
    approximate: Recall = None,
    filters: UserFilters = UserFilters(),
    options: ReadOptions = ReadOptions(),
) -> None:
    """List the best items for users.

    Args:
        users: Their ids. Put `--` before ids that start with a hyphen.
        everyone: Every user of the model.
        histories: A log of new users, or of known users' fresh events. Each of its users gets a list. It is
            read as the model's own log was, except where a flag says otherwise.
        include_seen: List what they will take next, whether or not they have had it.
        only_seen: List only what they have had, to buy again.
    """
    from fuserec.cli.output import write
    from fuserec.ranking.index import describe

    if bool(users) + everyone + bool(histories) != 1:
        raise FuserecError("Say whom to recommend for, in one way: user ids, --all or --histories.")
    check_output(output, model, *filters.files(), *(histories or ()), *options.files())
    keywords = filters.keywords()
    rec = fuserec.load(model)
    numbers = rec.data.users.find(users)
    _tell_unknown([user for user, number in zip(users, numbers, strict=True) if number < 0])
    whom = read_later(histories, options, rec.data) if histories else users or None
    if approximate is not None:
        rec = rec.indexed(approximate)
        tell(describe(rec.index))
    with plain_warnings():
        lists = rec.stream(whom, k, include_seen=include_seen, only_seen=only_seen, **keywords)
        write(lists, output)


def _tell_unknown(users: list[str]) -> None:
    from fuserec.ranking.requests import examples

    if users:
        tell(f"Not in the model, so given the most popular items: {examples(users)}")
