"""Results as Arrow tables."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec import progress
from fuserec.arrays import Floats, Ints, Mask
from fuserec.data import Interactions
from fuserec.data.arrow import to_arrow
from fuserec.ranking.histories import Histories

ROWS_AT_ONCE = 1 << 19  # of a streamed result
LISTS_AT_ONCE = 8192


def in_batches(histories: Histories, k: int, most: int = LISTS_AT_ONCE) -> Iterator[tuple[slice, Histories]]:
    """As many histories at a time as make a table of bounded size, and which ones they are."""
    count, size = len(histories.rows), min(max(ROWS_AT_ONCE // k, 1), most)
    if count <= size:
        yield slice(None), histories
        return
    with progress.bar("Recommending", count, " lists") as bar:
        for first in range(0, count, size):
            last = min(first + size, count)
            yield slice(first, last), histories.take(np.arange(first, last))
            bar.update(last - first)


def joined(tables: Iterable[pa.Table]) -> pa.Table:
    first, *others = tables
    return pa.concat_tables([first, *others]) if others else first


def table(columns: dict[str, pa.Array]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def list_table(
    data: Interactions,
    ids: pa.Array,
    owners: Ints,
    items: Ints,
    scores: Floats,
    fallback: Mask | None = None,
    key: str = "user_id",
) -> pa.Table:
    """A row for each entry of padded lists. List n is that of `ids[owners[n]]`, in the column `key`."""
    listed = items >= 0
    rows, places = listed.nonzero()
    numbers = to_arrow(items[listed])
    columns = {
        key: take_all(ids, to_arrow(owners[rows])),
        "item_id": take_all(data.items.as_given, numbers),
        "score": to_arrow(scores[listed]),
        "rank": to_arrow(places + 1),
    }
    if fallback is not None:
        columns["fallback"] = to_arrow(fallback[rows])
    if data.titles is not None:
        columns["title"] = take_all(data.titles, numbers)
    return table(columns)


def take_all(values: pa.Array, positions: pa.Array) -> pa.Array:
    """No position is missing. For one list, `Array.take` spends as long on its options as on the values."""
    return pc.call_function("take", [values, positions])
