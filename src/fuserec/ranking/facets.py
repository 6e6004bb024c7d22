"""A catalogue as filters see it: which items have which values."""

from __future__ import annotations

import math
from collections import defaultdict
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints, Mask, Rows
from fuserec.data.arrow import text_array, to_arrow, to_numpy
from fuserec.data.catalogue import Catalogue, Column
from fuserec.errors import FuserecError
from fuserec.io.names import plain
from fuserec.io.table import shorten
from fuserec.ranking.cache import Cache
from fuserec.ranking.caps import Caps
from fuserec.ranking.conditions import Condition

_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_MOST_SUGGESTED = 2000  # values of a column, past which none is searched for a near miss


class Facet(NamedTuple):
    """The distinct values of a column."""

    values: pa.Array
    holders: Rows
    """For each value, the items that have it."""

    @classmethod
    def of(cls, column: Column) -> Facet:
        cells = column.values
        items: Ints = np.arange(len(cells))
        if column.kind == "tags":
            items = items.repeat(to_numpy(pc.list_value_length(cells)))
            cells = pc.list_flatten(cells)
        coded = pc.dictionary_encode(cells)
        codes = to_numpy(coded.indices, null=-1)
        known = codes >= 0
        return cls(coded.dictionary, Rows.from_pairs(codes[known], items[known], len(coded.dictionary)))


class Facets:
    """Answers `where` and `max_per`, and remembers the latest answers.

    Args:
        catalogue: A row for each of a model's items, or None if it has no catalogue.
    """

    def __init__(self, catalogue: Catalogue | None) -> None:
        self._columns = {} if catalogue is None else catalogue.columns
        self._size = 0 if catalogue is None else len(catalogue)
        self._facets: dict[str, Facet] = {}
        self._cache = Cache()

    def passing(self, conditions: tuple[Condition, ...]) -> Mask:
        """Which items meet the conditions. The mask is shared, so do not change it."""
        return self._cache.get(("where", conditions), lambda: self._passing(conditions))

    def caps(self, limits: tuple[tuple[str, int], ...]) -> Caps:
        """Each value of these columns as a group of items, with its column's limit."""
        return self._cache.get(("max_per", limits), lambda: self._caps(limits))

    def _passing(self, conditions: tuple[Condition, ...]) -> Mask:
        asked: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for column, operator, value in conditions:
            asked[self._name(column), operator].append(value)
        passing = np.ones(self._size, bool)
        for (name, operator), values in asked.items():
            if operator in _ORDERINGS:
                passing &= self._within(name, operator, values)
            else:
                passing &= self._having(name, values) == (operator == "=")
        return passing

    def _caps(self, limits: tuple[tuple[str, int], ...]) -> Caps:
        strictest: dict[str, int] = {}
        for column, most in limits:
            name = self._name(column)
            strictest[name] = min(most, strictest.get(name, self._size))
        return Caps.of([(self._facet(name).holders, most) for name, most in strictest.items()], self._size)

    def _within(self, name: str, operator: str, bounds: list[str]) -> Mask:
        if self._columns[name].kind != "number":
            raise FuserecError(f"The column {name!r} holds words, so it takes = and !=, but not {operator}.")
        strictest = min if "<" in operator else max
        bound = strictest(_number(name, text) for text in bounds)
        within: Mask = _ORDERINGS[operator](to_numpy(self._columns[name].values, null=np.nan), bound)
        return within

    def _having(self, name: str, values: list[str]) -> Mask:
        """Which items have any of the values."""
        column = self._columns[name]
        if column.kind == "number":
            return np.isin(to_numpy(column.values, null=np.nan), [_number(name, text) for text in values])
        facet = self._facet(name)
        having = np.zeros(self._size, bool)
        having[facet.holders.take(_places(name, facet.values, values)).indices] = True
        return having

    def _facet(self, name: str) -> Facet:
        if name not in self._facets:
            self._facets[name] = Facet.of(self._columns[name])
        return self._facets[name]

    def _name(self, asked: str) -> str:
        """The column of this name, or the only one that differs from it in case or punctuation."""
        if not self._columns:
            raise FuserecError(
                f"Cannot filter by {shorten(asked)}: the model has no catalogue. "
                "Give it one with --items on train or update (items= in Python)."
            )
        alike = [asked] if asked in self._columns else [n for n in self._columns if plain(n) == plain(asked)]
        if len(alike) != 1:
            names = ", ".join(repr(name) for name, one in self._columns.items() if one.kind != "vector")
            raise FuserecError(f"The catalogue has no column {shorten(asked)}. Filter by {names or 'ids'}.")
        if self._columns[alike[0]].kind == "vector":
            raise FuserecError(f"Cannot filter by {alike[0]!r}, which holds vectors.")
        return alike[0]


def _places(name: str, values: pa.Array, asked: list[str]) -> Ints:
    """Where the asked values are. One that no item has in that spelling matches in any letter case."""
    wanted = text_array(asked).cast(values.type)
    places = np.flatnonzero(to_numpy(pc.is_in(values, value_set=wanted)))
    missed = wanted.filter(pc.invert(pc.is_in(wanted, value_set=values.take(to_arrow(places)))))
    if not len(missed):
        return places
    lower, lower_missed = pc.utf8_lower(values), pc.utf8_lower(missed)
    unknown = missed.filter(pc.invert(pc.is_in(lower_missed, value_set=lower)))
    if len(unknown):
        raise _no_such_value(name, unknown[0].as_py(), values)
    return np.append(places, np.flatnonzero(to_numpy(pc.is_in(lower, value_set=lower_missed))))


def _no_such_value(name: str, value: str, values: pa.Array) -> FuserecError:
    message = f"No item has the value {shorten(value)} in the column {name!r}."
    if len(values) <= _MOST_SUGGESTED and len(value) < 100:
        for near in get_close_matches(value, values.to_pylist(), n=1, cutoff=0.75):
            message += f" The nearest is {shorten(near)}."
    return FuserecError(message)


def _number(name: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise FuserecError(f"The column {name!r} holds numbers, and {shorten(text)} is not one.")
    return number
