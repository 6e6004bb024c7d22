"""`fuserec recommend`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.flags import Flag
from fuserec.cli.queries import Count, IdList, Model, Output, Recall, check_output, plain_warnings, tell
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
    allow: IdList = None,
    allow_file: Path | None = None,
    deny: IdList = None,
    deny_file: Path | None = None,
    include_seen: Flag = False,
    only_seen: Flag = False,
    approximate: Recall = None,
    options: ReadOptions = ReadOptions(),
) -> None:
    """List the best items for users.

    Args:
        users: Their ids. Put `--` before ids that start with a hyphen.
        everyone: Every user of the model.
        histories: A log of new users, or of known users' fresh events. Each of its users gets a list. It is
            read as the model's own log was, except where a flag says otherwise.
        allow: Recommend only this item. Repeat it for more.
        allow_file: Recommend only the items in this file, one id a line.
        deny: Never recommend this item. Repeat it for more.
        deny_file: Never recommend the items in this file.
        include_seen: List what they will take next, whether or not they have had it.
        only_seen: List only what they have had, to buy again.
    """
    from fuserec.cli.output import write
    from fuserec.ranking.index import describe

    if bool(users) + everyone + bool(histories) != 1:
        raise FuserecError("Say whom to recommend for, in one way: user ids, --all or --histories.")
    check_output(output, model, allow_file, deny_file, *(histories or ()), *options.files())
    allow = _items(allow, allow_file)
    deny = _items(deny, deny_file)
    rec = fuserec.load(model)
    numbers = rec.data.users.find(users)
    _tell_unknown([user for user, number in zip(users, numbers, strict=True) if number < 0])
    whom = read_later(histories, options, rec.data) if histories else users or None
    if approximate is not None:
        rec = rec.indexed(approximate)
        tell(describe(rec.index))
    with plain_warnings():
        lists = rec.stream(whom, k, allow=allow, deny=deny, include_seen=include_seen, only_seen=only_seen)
        write(lists, output)


def _tell_unknown(users: list[str]) -> None:
    if users:
        named = ", ".join(map(repr, users[:10]))
        more = ", ..." if len(users) > 10 else ""
        tell(f"Not in the model, so given the most popular items: {named}{more}")


def _items(ids: list[str] | None, file: Path | None) -> list[str] | None:
    if file is None:
        return ids
    try:
        lines = file.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise FuserecError(f"{file} is not UTF-8 text.") from None
    return [*(ids or ()), *filter(str.strip, lines)]
