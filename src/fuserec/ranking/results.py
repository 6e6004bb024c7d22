"""Results as Arrow tables."""

import pyarrow as pa

from fuserec.arrays import Floats, Ints, Mask
from fuserec.data import Interactions
from fuserec.data.arrow import to_arrow


def table(columns: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def list_table(
    data: Interactions, user_ids: pa.Array, users: Ints, items: Ints, scores: Floats, fallback: Mask
) -> pa.Table:
    """A row for each entry of padded lists. List n is that of `user_ids[users[n]]`."""
    listed = items >= 0
    rows, places = listed.nonzero()
    numbers = to_arrow(items[listed])
    columns = {
        "user_id": user_ids.take(to_arrow(users[rows])),
        "item_id": data.items.as_given.take(numbers),
        "score": to_arrow(scores[listed]),
        "rank": to_arrow(places + 1),
        "fallback": to_arrow(fallback[rows]),
    }
    if data.titles is not None:
        columns["title"] = data.titles.take(numbers)
    return table(columns)
