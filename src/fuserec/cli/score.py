"""`fuserec score`."""

from pathlib import Path

import fuserec
from fuserec.cli.flags import Flag
from fuserec.cli.queries import Model, Output, check_output, plain_warnings
from fuserec.io.options import ReadOptions


def score(
    model: Model,
    pairs: Path,
    /,
    *,
    output: Output = None,
    include_seen: Flag = False,
    only_seen: Flag = False,
    user: str | None = None,
    item: str | None = None,
) -> None:
    """Give the score of each pair of a user and an item, in the order of PAIRS.

    It is the item's score in the user's whole list. An unknown user gets the fallback's, and an unknown item
    an empty cell.

    Args:
        pairs: A table of users and items, or - for standard input.
        include_seen: Score as in the list that includes seen items.
        only_seen: Score as in the list of only those.
        user: The column of user ids, by name or by position from 1.
        item: The column of item ids.
    """
    from fuserec.cli.output import write
    from fuserec.io.pairs import read_pairs

    check_output(output, model, pairs)
    rec = fuserec.load(model)
    asked = read_pairs(pairs, rec.data.reading, ReadOptions(user=user, item=item))
    with plain_warnings():
        write([rec.score(asked, include_seen=include_seen, only_seen=only_seen)], output)
