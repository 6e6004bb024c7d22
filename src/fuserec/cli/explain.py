"""`fuserec explain`."""

import fuserec
from fuserec.cli.flags import Flag
from fuserec.cli.queries import IdList, Model, Output, check_output, plain_warnings


def explain(
    model: Model,
    user: str,
    item: str,
    /,
    *,
    history: IdList = None,
    include_seen: Flag = False,
    only_seen: Flag = False,
    output: Output = None,
) -> None:
    """Show which of a user's past items lead to an item's score. The contributions add up to it.

    Args:
        user: The user's id. Put `--` before ids that start with a hyphen.
        item: The item's id.
        history: A further past item. Repeat it for more, the earliest first. The user may then be new.
        include_seen: Explain the list that includes seen items.
        only_seen: Explain the list of only those.
    """
    from fuserec.cli.output import write

    check_output(output, model)
    rec = fuserec.load(model)
    with plain_warnings():
        shares = rec.explain(
            user, item, history=history or (), include_seen=include_seen, only_seen=only_seen
        )
        write([shares], output)
