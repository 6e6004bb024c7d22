"""`fuserec similar`."""

import fuserec
from fuserec.cli.queries import Count, Model, Output, check_output
from fuserec.errors import FuserecError


def similar(
    model: Model, item: str | None = None, /, *, user: str | None = None, k: Count = 10, output: Output = None
) -> None:
    """List the items most like an item, or the users most like a user.

    Args:
        item: Its id. Put `--` before an id that starts with a hyphen.
        user: A user's id, in place of an item.
    """
    from fuserec.cli.output import write

    check_output(output, model)
    if item is not None and user is None:
        write([fuserec.load(model).similar_items(item, k)], output)
    elif item is None and user is not None:
        write([fuserec.load(model).similar_users(user, k)], output)
    else:
        raise FuserecError("Name either an item, or a user with --user.")
