"""`fuserec explain`."""

import fuserec
from fuserec.cli.queries import IdList, Model, Output, check_output, plain_warnings


def explain(model: Model, user: str, item: str, /, *, history: IdList = None, output: Output = None) -> None:
    """Show which of a user's past items lead to an item's score. The contributions add up to it.

    Args:
        user: The user's id. Put `--` before ids that start with a hyphen.
        item: The item's id.
        history: A further past item. Repeat it for more. With these, the user may be a new one.
    """
    from fuserec.cli.output import write

    check_output(output, model)
    rec = fuserec.load(model)
    with plain_warnings():
        write([rec.explain(user, item, history=history or ())], output)
