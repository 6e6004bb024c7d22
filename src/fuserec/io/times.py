"""Cells as times: whole nanoseconds since 1970, in UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints, Mask
from fuserec.data.arrow import text_array, text_scalar, to_arrow, to_numpy, where_true
from fuserec.errors import FuserecError
from fuserec.io.options import DateOrder
from fuserec.io.table import BadValue, shorten
from fuserec.io.values import MISSING, Numbers, as_text, each_distinct

NO_TIME = np.iinfo(np.int64).min
SECOND, DAY = 10**9, 86_400 * 10**9

_ORDERS = get_args(DateOrder)
_LAST = 9.2e18  # about where 64 bits end
_RANGE = "is not a time between the years 1679 and 2261"
_UNITS = [1e11, 1e14, 1e17]  # from these sizes on, a count is of milli-, micro- and nanoseconds
_MONTHS = "january february march april may june july august september october november december"
_WRITTEN = (
    r"(?is)^(?P<day>.*?)(?:[T ,]+(?P<clock>\d\d?:\d\d(?::\d\d)?)(?:[.,](?P<fraction>\d{1,9})\d*)? ?"
    r"(?P<half>[ap]m)? ?(?:Z|UTC|GMT)? ?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?$"
)


class Times(NamedTuple):
    """A piece of a column, before the whole has shown how it is to be read."""

    values: Ints
    """With NO_TIME where one is missing. A row for each date order, if the order matters."""
    counts: bool = False
    """Whether the cells were plain numbers."""
    example: str = ""


def as_times(cells: pa.Array, order: DateOrder | None) -> Times:
    if pa.types.is_duration(cells.type) and len(cells):
        raise BadValue(0, "is a duration, not a time")
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        with suppress(pa.ArrowInvalid):
            return Times(to_numpy(cells.cast(pa.timestamp("ns")).view(pa.int64()), NO_TIME))
    text = cells if cells.type == pa.int64() and not cells.null_count else as_text(cells)
    if times := _standard(text):
        return times
    known = ~to_numpy(pc.is_in(pc.ascii_lower(text), value_set=text_array(MISSING)))
    text = where_true(text, known)
    try:
        times = _standard(text) or (_decimals(text) if _is_count(text[:1])[0] else _written(text, order))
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
    """The whole column. The `remembered` order of dates settles those that fit several."""
    if example := next((piece.example for piece in pieces if piece.example), ""):
        return _one_order(pieces, column, example, remembered)
    values = np.concatenate([piece.values for piece in pieces])
    if all(piece.counts for piece in pieces):
        low, high = values.min() / SECOND, values.max() / SECOND
        if low >= 1900_01_01 and high <= 2100_12_31:
            with suppress(BadValue):
                return Joined(_compact(values // SECOND, "%Y%m%d"), "Times are dates written as YYYYMMDD.")
        if low >= 25_000 and high < 75_000:  # 1968 to 2105. The order is the same whatever these count.
            milliseconds = np.round(values / SECOND * 86_400_000).astype(np.int64)
            return Joined(milliseconds * 10**6 - 25_569 * DAY, "Times are a spreadsheet's serial days.")
    return Joined(values)


def _one_order(pieces: Sequence[Times], column: str, example: str, remembered: str | None) -> Joined:
    fits = {}
    for number, order in enumerate(_ORDERS):
        values = np.concatenate([p.values[number] if p.example else p.values for p in pieces])
        if not (values == NO_TIME + 1).any():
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
        return _compact(counts, "%Y%m%d%H%M%S")
    if len(counts) and counts.min() >= 0 and counts.max() < _LAST / SECOND:
        return counts * SECOND
    scaled: Ints = counts * 10 ** _digits_to_add(counts.astype(np.float64))
    return scaled


def _digits_to_add(counts: Numbers) -> Ints:
    digits: Ints = 9 - 3 * np.searchsorted(_UNITS, np.abs(counts), side="right")
    if (outside := np.abs(counts) * 10.0**digits > _LAST).any():
        raise BadValue(outside.argmax(), _RANGE)
    return digits


def _decimals(text: pa.Array) -> Times:
    """Counts that may have fractions. A float would round today's seconds to a quarter of a microsecond."""
    if not (is_count := _is_count(text)).all():
        raise BadValue(is_count.argmin(), "is not a number, as the times above it are")
    text = pc.replace_substring(text, ",", ".")
    digits = _digits_to_add(to_numpy(text.cast(pa.float64())))
    values = np.empty(len(text), np.int64)
    for scale in np.unique(digits):
        exact = where_true(text, digits == scale).cast(pa.decimal128(38, scale), safe=False)
        values[digits == scale] = to_numpy(exact.view(pa.decimal128(38, 0)).cast(pa.int64()))
    return Times(values, counts=True)


def _compact(digits: Ints, pattern: str) -> Ints:
    text = to_arrow(digits).cast(pa.string())
    times = pc.strptime(text, pattern, "s", error_is_null=True)
    # C's strptime lets 31 February through.
    if (wrong := ~to_numpy(pc.equal(pc.strftime(times, pattern), text))).any():
        raise BadValue(wrong.argmax(), "is not a date")
    return to_numpy(times.cast(pa.timestamp("ns")).view(pa.int64()))


def _written(text: pa.Array, order: DateOrder | None) -> Times:
    """Days and clock times each recur, so they are split apart and each distinct one is parsed once."""
    day, clock, fraction, half, zone = pc.extract_regex(text, _WRITTEN).flatten()
    days = each_distinct(day, partial(_days, order=order), np.int64).T
    seconds = each_distinct(pc.binary_join_element_wise(clock, half, text_scalar(" ")), _clock, np.int64)
    seconds -= each_distinct(zone, _offset, np.int64)
    within = seconds * SECOND + to_numpy(pc.utf8_rpad(fraction, 9, "0").cast(pa.int64()))
    values = np.where(days == NO_TIME, NO_TIME + 1, days * DAY + within)
    if (differ := (values != values[0]).any(axis=0)).any():
        return Times(values, example=text[int(differ.argmax())].as_py())
    return Times(values[0])


def _days(text: str, order: DateOrder | None) -> list[int]:
    """The day since 1970 under each order, or NO_TIME where that order gives no date."""
    words = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", text.casefold())
    parts = re.findall(r"[^-/., 年月日]+", words)
    orders = ["ymd"] * 3 if parts and len(parts[0]) == 4 and parts[0].isdecimal() else _ORDERS
    days = [_day(parts, each) for each in orders]
    possible = {day for day in days if day != NO_TIME}
    if possible and re.search("[a-z]", words):  # with a month's name, only 31-Jan-24 has a second reading
        days = [next(day for day in (days[::-1] if order == "ymd" else days) if day in possible)] * 3
    if order is not None:
        days = [days[_ORDERS.index(order)]] * 3
    if set(days) == {NO_TIME}:
        raise ValueError(f"is not a date in {order} order" if order and possible else "is not a date")
    if max(abs(day) for day in possible) * DAY > _LAST:
        raise ValueError(_RANGE)
    return days


def _day(parts: Sequence[str], order: str) -> int:
    with suppress(ValueError, OverflowError):
        day, month, year = map(dict(zip(order, parts, strict=True)).__getitem__, "dmy")
        named = [
            number for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(month) and month[2:]
        ]
        whole_year = datetime.strptime(year, "%y" if len(year) == 2 else "%Y").year
        return (date(whole_year, named[0] if named else int(month), int(day)) - date(1970, 1, 1)).days
    return NO_TIME


def _clock(text: str) -> int:
    clock, half = text.lower().split(" ")
    hour, minute, second = map(int, f"{clock or '0:0'}:0".split(":")[:3])
    if hour > (12 if half else 23) or minute > 59 or second > 60:
        raise ValueError("has no such time of day")
    return (hour % 12 + 12 * (half == "pm") if half else hour) * 3600 + minute * 60 + second


def _offset(zone: str) -> int:
    minutes = int(zone[1:3] or 0) * 60 + int(zone[3:].lstrip(":") or 0)
    return minutes * (-60 if zone.startswith("-") else 60)
