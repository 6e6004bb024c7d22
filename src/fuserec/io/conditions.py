"""The conditions of `keep` and `drop`, such as `event=view,cart` or `type=rate and value<3`."""

import operator
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Mask
from fuserec.data.arrow import text_array, to_numpy
from fuserec.data.ids import tidy
from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.columns import locate, recall
from fuserec.io.options import ReadOptions
from fuserec.io.table import Table, shorten
from fuserec.io.values import as_ids, as_numbers

_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEST = re.compile(r"(.+?)\s*(?:(!?=)(.*)|([<>]=?)\s*(-?\d*\.?\d+)\s*)")


class Test(NamedTuple):
    position: int
    sign: str
    value: str

    def passes(self, cells: pa.Array) -> Mask:
        if self.sign in _COMPARE:
            return np.asarray(_COMPARE[self.sign](as_numbers(cells), float(self.value)))
        values = tidy(pc.utf8_lower(text_array([self.value, *self.value.split(",")])))
        is_among = to_numpy(pc.is_in(tidy(pc.utf8_lower(as_ids(cells)[0])), value_set=values))
        return is_among if self.sign == "=" else ~is_among


class Rule(NamedTuple):
    """It holds for a row that passes all the tests of any one of its conditions."""

    reason: str
    keeps: bool
    conditions: list[list[Test]]


def rules_for(table: Table, options: ReadOptions, like: Reading) -> list[Rule]:
    """Those that were given, and those of an earlier log whose columns this table has."""
    groups: dict[tuple[str, int | str], dict[str, list[Test]]] = {}
    for flag in ("keep", "drop"):
        given = options.listed(flag)
        for text in given or like.get(flag, ()):
            parts = [_TEST.fullmatch(part) for part in re.split(r" and (?=[^=<>]+[=<>])", text)]
            found = [[cell for cell in part.groups() if cell is not None] for part in parts if part]
            if len(found) < len(parts):
                raise FuserecError(
                    f"--{flag} takes COLUMN=VALUE or the like of COLUMN<3, not {shorten(text)}."
                )
            if given or all(recall(table, like, name) for name, _, _ in found):
                tests = [Test(locate(table, flag, name), sign, value) for name, sign, value in found]
                # The values to keep of one column are alternatives.
                key = tests[0].position if flag == "keep" and tests[0].sign == "=" else text
                groups.setdefault((flag, key), {})[text] = tests
    return [
        Rule(("not " * (flag == "keep")) + " or ".join(group), flag == "keep", list(group.values()))
        for (flag, _), group in groups.items()
    ]
