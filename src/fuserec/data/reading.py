"""Read a log from a file."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Rows
from fuserec.data.ids import Ids
from fuserec.data.interactions import Interactions


def read(source: Any, **options: Any) -> Interactions:
    """Read an adjacency list: each line is a user and then their items."""
    source = source[0] if isinstance(source, list) else source
    lines = pc.ascii_split_whitespace(pa.input_stream(source).read().decode().strip().splitlines())
    users, user_numbers = Ids.number(pc.list_element(lines, 0))
    item_lists = pc.list_slice(lines, 1)
    items, item_numbers = Ids.number(item_lists.flatten())
    rows = np.repeat(user_numbers, item_lists.value_lengths().to_numpy())
    return Interactions(users, items, Rows.from_pairs(rows, item_numbers, len(users)))
