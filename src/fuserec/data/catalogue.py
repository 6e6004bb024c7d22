"""What a shop knows about its items, whether or not they have events."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from fuserec.arrays import Ints
from fuserec.data.arrow import take
from fuserec.data.ids import Ids
from fuserec.errors import FuserecError

if TYPE_CHECKING:
    from fuserec.data.words import Words

ColumnKind = Literal["text", "category", "tags", "number", "vector"]
TEXT_VECTORS = "text_model"


class Column(NamedTuple):
    kind: ColumnKind
    values: pa.Array
    """Strings, lists of strings, float64 or fixed-size lists of float32. A missing value is null."""

    def take(self, rows: Ints) -> Column:
        """Row -1 is missing."""
        return self._replace(values=take(self.values, rows))


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """A row of attributes for each of some items."""

    ids: Ids
    columns: Mapping[str, Column]
    text_model: str | None = None
    """The sentence model that made the column `TEXT_VECTORS`, if one did."""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Catalogue({len(self):,} items; {', '.join(self.columns)})"

    @cached_property
    def words(self) -> Words:
        """Found once, since every split of a log shares its catalogue."""
        from fuserec.data.words import Words

        return Words.of(self)

    def of_kind(self, *kinds: ColumnKind) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if column.kind in kinds}

    def only(self, names: Collection[str]) -> Catalogue:
        """With just these columns."""
        for name in names:
            if name not in self.columns:
                raise FuserecError(f"The catalogue has no column {name!r}. It has {', '.join(self.columns)}.")
        kept = {name: column for name, column in self.columns.items() if name in names}
        return self if len(kept) == len(self.columns) else replace(self, columns=kept)

    def for_items(self, items: Ids) -> Catalogue:
        """With a row for each of these items, in their order. One that is not listed has only nulls."""
        if items.text.equals(self.ids.text):
            return self
        rows = self.ids.find(items)
        return replace(self, ids=items, columns={name: one.take(rows) for name, one in self.columns.items()})

    def merge(self, later: Catalogue) -> Catalogue:
        """The items of both. The later one's rows win, in the columns that it has."""
        ids = self.ids.union(later.ids)
        old_rows, new_rows = self.ids.find(ids), later.ids.find(ids)
        columns = {}
        for name in {**self.columns, **later.columns}:
            old, new = self.columns.get(name), later.columns.get(name)
            if old is None or new is None:
                columns[name] = later.columns[name].take(new_rows) if old is None else old.take(old_rows)
                continue
            if (old.kind, old.values.type) != (new.kind, new.values.type):
                raise FuserecError(
                    f"The column {name!r} held {_contents(old)}, and now holds {_contents(new)}. "
                    "To change that, train again."
                )
            both = Column(old.kind, pa.concat_arrays([old.values, new.values]))
            columns[name] = both.take(np.where(new_rows >= 0, len(self) + new_rows, old_rows))
        return Catalogue(ids, columns, later.text_model or self.text_model)

    def equals(self, other: Catalogue | None) -> bool:
        return other is not None and self.ids.text.equals(other.ids.text) and self.columns == other.columns


def _contents(column: Column) -> str:
    return f"vectors of {column.values.type.list_size} numbers" if column.kind == "vector" else column.kind
