"""A catalogue's numbers and categories, as the trees see them.

Each is a table of the scorer that no term reads, so it is saved and renumbered with the rest.
"""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from fuserec.arrays import Floats
from fuserec.data.arrow import to_numpy
from fuserec.data.catalogue import Catalogue, Column
from fuserec.kernels.compiling import kernel
from fuserec.ranking.tables import Table

OF_AN_ATTRIBUTE = 2  # columns
MOST_OF_A_KIND = 6
MOST_PAST = 64  # items of a user, taken evenly
NUMBER, CATEGORY = "number:", "category:"


def attribute_tables(catalogue: Catalogue) -> dict[str, Table]:
    """A number becomes its quantile and a category a code, both above 0. A missing value is 0."""
    return {
        f"{kind}:{place}": _values(column)
        for kind in ("number", "category")
        for place, column in enumerate(islice(catalogue.of_kind(kind).values(), MOST_OF_A_KIND))
    }


def attributes_among(tables: Mapping[str, Table]) -> list[tuple[Floats, bool]]:
    """Each one's values, and whether it is a category."""
    return [
        (table, name.startswith(CATEGORY))
        for name, table in tables.items()
        if name.startswith((NUMBER, CATEGORY)) and isinstance(table, np.ndarray)
    ]


def _values(column: Column) -> Floats:
    if column.kind == "category":
        codes: Floats = (to_numpy(column.values.dictionary_encode().indices, null=-1) + 1).astype(np.float32)
        return codes
    numbers = to_numpy(column.values, null=np.nan)
    known = np.sort(numbers[~np.isnan(numbers)])
    quantiles = np.searchsorted(known, numbers, "right") / max(len(known), 1)
    return np.where(np.isnan(numbers), 0, quantiles).astype(np.float32)


@kernel
def compare(
    past_indptr: Any,
    past: Any,
    values: Any,
    is_category: bool,
    candidate_indptr: Any,
    candidates: Any,
    out: Any,
    offset: int,
) -> None:
    """For a number: the candidate's, and that less the past items' mean.

    For a category: the count and the share of the past items that have the candidate's.
    """
    usual = np.empty(MOST_PAST, np.float32)
    for user in range(len(past_indptr) - 1):
        first, last = past_indptr[user], past_indptr[user + 1]
        count, total = 0, 0.0
        for place in range(first, last, (last - first) // MOST_PAST + 1):
            if values[past[place]] > 0:
                usual[count] = values[past[place]]
                total += usual[count]
                count += 1
        for place in range(candidate_indptr[user], candidate_indptr[user + 1]):
            value = values[candidates[place]]
            if is_category:
                same = 0
                for other in usual[:count]:
                    same += other == value
                out[place, offset], out[place, offset + 1] = same, same / max(count, 1)
            else:
                out[place, offset] = value
                out[place, offset + 1] = value - total / count if count and value else 0.0
