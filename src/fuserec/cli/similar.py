"""`fuserec similar`."""

from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.filtering import ItemFilters
from fuserec.cli.flags import Flag
from fuserec.cli.queries import Count, Model, Output, check_output, plain_warnings
from fuserec.errors import FuserecError


def similar(
    model: Model,
    /,
    *items: str,
    everything: Annotated[Flag, Parameter(name="--all")] = False,
    user: str | None = None,
    k: Count = 10,
    output: Output = None,
    filters: ItemFilters = ItemFilters(),
) -> None:
    """List the items most like some items, or the users most like a user.

    Args:
        items: Their ids. With several, each row starts with a source_id. Put `--` before ids that start with
            a hyphen.
        everything: Every item of the model.
        user: A user's id, in place of items.
    """
    from fuserec.cli.output import write

    if bool(items) + everything + (user is not None) != 1:
        raise FuserecError("Name either items, or --all, or a user with --user.")
    if user is not None and filters != ItemFilters():
        raise FuserecError("Filters choose among items, so they do not go with --user.")
    check_output(output, model, *filters.files())
    keywords = filters.keywords()
    rec = fuserec.load(model)
    with plain_warnings():
        if user is not None:
            write([rec.similar_users(user, k)], output)
        elif len(items) == 1:
            write([rec.similar_items(items[0], k, **keywords)], output)
        else:
            write(rec.stream_similar(items or None, k, **keywords), output)
