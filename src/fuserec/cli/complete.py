"""`fuserec complete`."""

from pathlib import Path

import fuserec
from fuserec.cli.filtering import UserFilters
from fuserec.cli.flags import Flag
from fuserec.cli.queries import Count, Model, Output, check_output, plain_warnings, tell
from fuserec.errors import FuserecError
from fuserec.io.options import ReadOptions


def complete(
    model: Model,
    /,
    *items: str,
    user: str | None = None,
    baskets: Path | None = None,
    k: Count = 10,
    output: Output = None,
    include_seen: Flag = False,
    only_seen: Flag = False,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    filters: UserFilters = UserFilters(),
) -> None:
    """List what goes with a cart.

    Args:
        items: The ids of the items in it. Put `--` before ids that start with a hyphen.
        user: Whose cart it is, so that their history counts.
        baskets: Many carts: a table with the columns basket, item and, if you know them, user.
        include_seen: Changes nothing, since what a user has had before competes here anyway.
        only_seen: List only what the user has had before.
        encoding: That of --baskets, if it is neither UTF-8 nor that of the model's log.
        separator: What stands between its cells, if that cannot be seen.
        sheet: Its sheet, if it is a workbook.
    """
    from fuserec.cli.output import write
    from fuserec.io.carts import read_carts

    if bool(items) == (baskets is not None):
        raise FuserecError("Say what to complete, in one way: the ids of a cart's items, or --baskets.")
    if baskets is not None and user is not None:
        raise FuserecError("A table of carts names its own users. Give --user only with one cart's items.")
    check_output(output, model, baskets, *filters.files())
    keywords = filters.keywords() | {"include_seen": include_seen, "only_seen": only_seen}
    rec = fuserec.load(model)
    if user is not None and rec.data.users.find([user])[0] < 0:
        tell(f"Not in the model, so only the cart counts: {user!r}")
    layout = ReadOptions(encoding=encoding, separator=separator, sheet=sheet)
    carts = list(items) if baskets is None else read_carts(baskets, rec.data.reading, layout)
    with plain_warnings():
        write(rec.stream_completions(carts, k, user=user, **keywords), output)
