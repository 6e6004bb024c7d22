"""Results as Arrow tables."""

import pyarrow as pa
import pyarrow.compute as pc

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
        "user_id": _take(user_ids, to_arrow(users[rows])),
        "item_id": _take(data.items.as_given, numbers),
        "score": to_arrow(scores[listed]),
        "rank": to_arrow(places + 1),
        "fallback": to_arrow(fallback[rows]),
    }
    if data.titles is not None:
        columns["title"] = _take(data.titles, numbers)
    return table(columns)


def _take(values: pa.Array, positions: pa.Array) -> pa.Array:
    """For one list, `Array.take` spends as long on its options as on the values."""
    return pc.call_function("take", [values, positions])
