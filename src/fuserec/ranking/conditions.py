"""What `where` and `max_per` say. Their text is only ever split and compared."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

from fuserec.errors import FuserecError
from fuserec.io.table import shorten

MOST = 10_000  # conditions in a request
_OPERATOR = re.compile("!=|<=|>=|[=<>]")


class Condition(NamedTuple):
    column: str
    operator: str
    value: str


def conditions_of(where: Any) -> tuple[Condition, ...]:
    """From one text such as "price<20", several, or a mapping from columns to the values to keep."""
    if isinstance(where, Mapping):
        found = [Condition(str(name), "=", str(one)) for name in where for one in _values(name, where[name])]
    else:
        found = [_split(text, "A condition is written as brand=Acme or price<20") for text in _each(where)]
    if len(found) > MOST:
        raise FuserecError(f"A request can have at most {MOST:,} conditions, not {len(found):,}.")
    return tuple(found)


def limits_of(max_per: Any) -> tuple[tuple[str, int], ...]:
    """Each column and its limit, from a mapping, one text such as "brand=2", or several."""
    if isinstance(max_per, Mapping):
        return tuple(_limit(str(name), most) for name, most in max_per.items())
    limits = []
    for text in _each(max_per):
        name, operator, most = _split(text, "A limit is written as brand=2")
        if operator not in ("=", "<="):
            raise FuserecError(f"A limit is written as brand=2, unlike {shorten(text)}.")
        limits.append(_limit(name, int(most) if most.isdecimal() and len(most) < 19 else most))
    return tuple(limits)


def _limit(name: str, most: Any) -> tuple[str, int]:
    if not isinstance(most, Integral) or most < 1:
        raise FuserecError(
            f"The most items for each {shorten(name)} must be a whole number of at least 1, "
            f"not {shorten(str(most))}."
        )
    return name, int(most)


def _values(name: str, given: Any) -> list[Any]:
    values = _each(given)
    if not values:
        raise FuserecError(f"The condition on {name!r} has no value.")
    return values


def _each(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _split(text: Any, form: str) -> Condition:
    found = _OPERATOR.search(text) if isinstance(text, str) else None
    if found is None:
        raise FuserecError(f"{form}, unlike {shorten(str(text))}.")
    return Condition(text[: found.start()].strip(), found[0], text[found.end() :].strip())
