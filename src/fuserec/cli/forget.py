"""`fuserec forget`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.filtering import with_file
from fuserec.cli.fitting import Destination, writing_model
from fuserec.cli.queries import IdList, Model, check_exists, plain_warnings, tell
from fuserec.errors import FuserecError

SeveralIds = Annotated[IdList, Parameter(consume_multiple=True)]


def forget(
    model: Model,
    /,
    *,
    output: Destination,
    user: SeveralIds = None,
    item: SeveralIds = None,
    user_file: Path | None = None,
    item_file: Path | None = None,
) -> None:
    """Remove users or items from a model, with no new fit. The output may be the model itself.

    Their ids, events, attributes and own vectors go. What their events taught the weights of other users and
    items stays until the next `train`.

    Args:
        user: The ids of users. Write one that starts with a hyphen as --user=-7.
        item: The ids of items.
        user_file: A file of users, one id a line.
        item_file: A file of items, one id a line.
    """
    users, items = with_file(user, user_file), with_file(item, item_file)
    if users is None and items is None:
        raise FuserecError("Say what to forget, with --user, --item, --user-file or --item-file.")
    check_exists(model)
    with writing_model(output, [user_file, item_file]), plain_warnings():
        old = fuserec.load(model)
        new = fuserec.forget(old, users or (), items or ())
        new.save(output)
    fewer_users = len(old.data.users) - len(new.data.users)
    fewer_items = len(old.data.items) - len(new.data.items)
    fewer_events = len(old.data.events) - len(new.data.events)
    print(f"Removed users: {fewer_users:,}, items: {fewer_items:,}, events: {fewer_events:,}")
    print(f"Saved to {output}")
    if new is not old and not output.samefile(model):
        tell(f"{model} is unchanged, and still holds them.")
