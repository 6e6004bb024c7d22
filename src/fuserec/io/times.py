"""Cells as times: whole nanoseconds since 1970, in UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints, Mask
from fuserec.data.arrow import to_arrow, to_numpy, where_true
from fuserec.errors import FuserecError
from fuserec.io.options import DateOrder
from fuserec.io.table import BadValue, shorten
from fuserec.io.values import Numbers, as_text, each_distinct, filled, is_missing, refuse

NO_TIME = np.iinfo(np.int64).min
SECOND = 10**9
DAY = 86_400 * SECOND

_NO_DATE = NO_TIME + 1  # under one order of day and month
_EPOCH = datetime(1970, 1, 1)
_LAST = 9.2e18  # about where 64 bits end
_RANGE = "is not a time between the years 1679 and 2261"
_UNITS = [1e11, 1e14, 1e17]  # from these sizes on, a count is of milli-, micro- and nanoseconds
_WRITTEN = (
    r"(?is)^(?P<day>.*?)(?:[T ,]+(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d|60))?"
    r"(?:[.,](?P<fraction>\d{1,9})\d*)? ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)? ?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?$"
)
_WEEKDAY_OR_ORDINAL = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b"
_PATTERNS = {"dmy": "%d {month} {year}", "mdy": "{month} %d {year}", "ymd": "{year} {month} %d"}


class Times(NamedTuple):
    """A piece of a column, before the whole has shown how it is to be read."""

    values: Ints
    """With NO_TIME where one is missing. A row for each date order, if the order matters."""
    counts: bool = False
    """Whether the cells were plain numbers."""
    example: str = ""


def as_times(cells: pa.Array, order: DateOrder | None) -> Times:
    """Read a piece of a column.

    Args:
        cells: Text, numbers, dates or times.
        order: That of day, month and year, if the user gave it.
    """
    if pa.types.is_duration(cells.type) and len(cells):
        raise BadValue(0, "is a duration, not a time")
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        with suppress(pa.ArrowInvalid):
            return Times(to_numpy(cells.cast(pa.timestamp("ns")).view(pa.int64()), NO_TIME))
    text = cells if cells.type == pa.int64() and not cells.null_count else as_text(cells)
    times = _standard(text)
    if times is not None:
        return times
    known = ~is_missing(text)
    text = where_true(text, known)
    try:
        times = _standard(text)
        if times is None:
            times = _decimals(text) if _is_count(text[:1])[0] else _written(text, order)
    except BadValue as bad:
        raise BadValue(np.flatnonzero(known)[bad.row], bad.problem) from None
    values = np.full((*times.values.shape[:-1], len(known)), NO_TIME)
    values[..., known] = times.values
    return times._replace(values=values)


class Joined(NamedTuple):
    values: Ints
    note: str = ""
    """Whatever had to be worked out."""
    date_order: str | None = None
    """The order that the dates proved."""


def join_times(pieces: Sequence[Times], column: str, remembered: str | None) -> Joined:
    """The whole column.

    Args:
        pieces: Its parts, with no time missing.
        column: What messages call it.
        remembered: An earlier log's order of dates, for those that fit several.
    """
    for piece in pieces:
        if piece.example:
            return _one_order(pieces, column, piece.example, remembered)
    values = np.concatenate([piece.values for piece in pieces])
    if all(piece.counts for piece in pieces):
        low, high = values.min() / SECOND, values.max() / SECOND
        if low >= 1900_01_01 and high <= 2100_12_31:
            with suppress(BadValue):
                return Joined(
                    _compact(values // SECOND, has_clock=False), "Times are dates written as YYYYMMDD."
                )
        if low >= 25_000 and high < 75_000:  # 1968 to 2105. The order is the same whatever these count.
            milliseconds = np.round(values / SECOND * 86_400_000).astype(np.int64)
            return Joined(milliseconds * 10**6 - 25_569 * DAY, "Times are a spreadsheet's serial days.")
    return Joined(values)


def _one_order(pieces: Sequence[Times], column: str, example: str, remembered: str | None) -> Joined:
    fits = {}
    for number, order in enumerate(_PATTERNS):
        values = np.concatenate([p.values[number] if p.example else p.values for p in pieces])
        if not (values == _NO_DATE).any():
            fits[order] = values
    if not fits:
        raise FuserecError(f"The dates in {column} mix day-first and month-first order.")
    if remembered in fits:
        return Joined(fits[remembered], date_order=remembered)
    order, values = next(iter(fits.items()))
    if not all(np.array_equal(values, other) for other in fits.values()):
        choices = " or ".join(f"--date-order {order}" for order in fits)
        raise FuserecError(f"Dates such as {shorten(example)} in {column} are ambiguous: pass {choices}.")
    if len(fits) > 1:
        return Joined(values)
    return Joined(values, f"Dates are in {order} order, the only one that fits them all.", order)


def _standard(cells: pa.Array) -> Times | None:
    """Whole numbers or ISO 8601, which Arrow reads by itself."""
    for kind in (pa.int64(), pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:8].cast(kind)  # a cast that fails on every cell is slow
            values = to_numpy(cells.cast(kind).view(pa.int64()))
            return Times(_scaled(values), counts=True) if kind == pa.int64() else Times(values)
    return None


def _is_count(text: pa.Array) -> Mask:
    return to_numpy(pc.match_substring_regex(text, r"^-?\d{1,19}([.,]\d{0,18})?([eE]\+?\d\d?)?$"))


def _scaled(counts: Ints) -> Ints:
    """Counts of seconds or finer units, each known by its size."""
    if len(counts) and counts.min() >= 1900 * 10**10 and counts.max() < 2101 * 10**10:
        return _compact(counts, has_clock=True)
    if len(counts) and counts.min() >= 0 and counts.max() < _LAST / SECOND:
        return counts * SECOND
    scaled: Ints = counts * 10 ** _digits_to_add(counts.astype(np.float64))
    return scaled


def _digits_to_add(counts: Numbers) -> Ints:
    digits: Ints = 9 - 3 * np.searchsorted(_UNITS, np.abs(counts), side="right")
    refuse(np.abs(counts) * 10.0**digits > _LAST, _RANGE)
    return digits


def _decimals(text: pa.Array) -> Times:
    """Counts that may have fractions. A float would round today's seconds to a quarter of a microsecond."""
    refuse(~_is_count(text), "is not a number, as the times above it are")
    text = pc.replace_substring(text, ",", ".")
    digits = _digits_to_add(to_numpy(text.cast(pa.float64())))
    values = np.empty(len(text), np.int64)
    for scale in np.unique(digits):
        exact = where_true(text, digits == scale).cast(pa.decimal128(38, scale), safe=False)
        values[digits == scale] = to_numpy(exact.view(pa.decimal128(38, 0)).cast(pa.int64()))
    return Times(values, counts=True)


def _compact(digits: Ints, has_clock: bool) -> Ints:
    """Times that are written as 20240131 or 20240131140500."""
    pattern = "%Y%m%d%H%M%S" if has_clock else "%Y%m%d"
    times = pc.strptime(to_arrow(digits).cast(pa.string()), pattern, "ns", error_is_null=True)
    days = digits // 10**6 if has_clock else digits
    refuse(to_numpy(pc.day(times), null=-1) != days % 100, "is not a date")  # strptime takes 31 February
    return to_numpy(times.view(pa.int64()))


def _written(text: pa.Array, order: DateOrder | None) -> Times:
    """Days recur, so they are split from the time of day and each distinct one is parsed once."""
    day, hour, minute, second, fraction, half, zone = pc.extract_regex(text, _WRITTEN).flatten()
    days = each_distinct(day, partial(_days, order=order), np.int64).T
    hours = _whole(hour)
    is_half = filled(half)
    refuse(is_half & (hours > 12), "has no such time of day")
    afternoon = to_numpy(pc.starts_with(pc.ascii_lower(half), "p"))
    hours = np.where(is_half, hours % 12 + 12 * afternoon, hours)
    seconds = 3600 * hours + 60 * _whole(minute) + _whole(second) - each_distinct(zone, _offset, np.int64)
    within = seconds * SECOND + _whole(pc.ascii_rpad(fraction, 9, "0"))
    values = np.where(days == NO_TIME, _NO_DATE, days * DAY + within)
    order_matters = (values != values[0]).any(axis=0)
    if order_matters.any():
        return Times(values, example=text[int(order_matters.argmax())].as_py())
    return Times(values[0])


def _whole(digits: pa.Array) -> Ints:
    return to_numpy(pc.ascii_lpad(digits, 1, "0").cast(pa.int64()))


@lru_cache(maxsize=1 << 15)  # each piece of a column has much the same days
def _days(text: str, order: DateOrder | None) -> list[int]:
    """The day since 1970 under each order, or NO_TIME where that order gives no date."""
    words = re.sub(_WEEKDAY_OR_ORDINAL, "", text.casefold())
    words = re.sub(r"sept\b", "sep", words)
    words = re.sub(r"[-/., 年月日]+", " ", words).strip()
    days = {each: _day(words, pattern) for each, pattern in _PATTERNS.items()}
    possible = [day for day in days.values() if day != NO_TIME]
    if not possible:
        raise ValueError("is not a date")
    if max(map(abs, possible)) * DAY > _LAST:
        raise ValueError(_RANGE)
    if re.search(r"^\d{4} |[a-z]", words):  # of these only 31-Jan-24 has a second reading, and a rare one
        return [possible[-1 if order == "ymd" else 0]] * len(days)
    if order is None:
        return list(days.values())
    if days[order] == NO_TIME:
        raise ValueError(f"is not a date in {order} order")
    return [days[order]] * len(days)


def _day(words: str, pattern: str) -> int:
    for month, year in product(("%m", "%b", "%B"), ("%Y", "%y")):
        with suppress(ValueError):
            return (datetime.strptime(words, pattern.format(month=month, year=year)) - _EPOCH).days
    return NO_TIME


def _offset(zone: str) -> int:
    """The seconds by which a zone such as +01:00 is ahead of UTC."""
    try:
        midnight = datetime.fromisoformat(f"1970-01-01T00:00{zone or 'Z'}")
    except ValueError:
        raise ValueError("has no such time zone") from None
    return -int(midnight.timestamp())
