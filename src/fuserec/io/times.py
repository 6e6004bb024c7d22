"""Cells as times: whole nanoseconds since 1970, in UTC. A number that is no date is kept as seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuserec.arrays import Ints, Mask
from fuserec.data.arrow import text_scalar, to_arrow, to_numpy, where_true
from fuserec.data.interactions import Reading
from fuserec.errors import FuserecError
from fuserec.io.options import DateOrder
from fuserec.io.table import BadValue, shorten
from fuserec.io.values import Numbers, as_text, each_distinct, filled, is_missing, refuse

NO_TIME = np.iinfo(np.int64).min
NO_DATE = NO_TIME + 1  # under one order of day and month
SECOND = 10**9
DAY = 86_400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST = 5 * 10**8 * SECOND  # 1985. Numbers that are mostly below it are no Unix times.
_LAST = 9.2e18  # about where 64 bits end
_RANGE = "is not a time between the years 1679 and 2261"
_UNITS = [1e11, 1e14, 1e17]  # from these sizes on, a count is of milli-, micro- and nanoseconds
_WRITTEN = (
    r"(?is)^(?P<day>.*?)(?:(?: at |[T ,:_]+)"
    r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d|60))?"
    r"(?:[.,](?P<fraction>\d{1,9})\d*)?\pZ?(?P<half>[ap]\.?m\b\.?)?(?P<zone>.*?)(?P<year> \d{4})?)?$"
)
_NOT_OF_THE_DAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b"
_BLANK_DAYS = "0000 00 00", "0001 01 01", "1899 12 30", "1900 01 01"  # what databases write for none
_PATTERNS = {"dmy": "%d {month} {year}", "mdy": "{month} %d {year}", "ymd": "{year} {month} %d"}
_ZONES = {"Z": "+0", "UTC": "+0", "GMT": "+0", "CEST": "+2", "EDT": "-4", "PST": "-8", "PDT": "-7"}


class Times(NamedTuple):
    """A piece of a column, before the whole has shown how it is to be read."""

    values: Ints
    """With NO_TIME where one is missing. A row for each date order, if the order matters."""
    counts: bool = False
    """Whether the cells were plain numbers."""
    example: str = ""


def as_times(cells: pa.Array, order: DateOrder | None, spelling: str | None) -> Times:
    """Read a piece of a column.

    Args:
        cells: Text, numbers, dates or times.
        order: That of day, month and year, if the user gave it.
        spelling: The option `time_format`.
    """
    if pa.types.is_duration(cells.type) and len(cells):
        raise BadValue(0, "is a duration, not a time")
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        with suppress(pa.ArrowInvalid):
            return Times(to_numpy(cells.cast(pa.timestamp("ns")).view(pa.int64()), NO_TIME))
    has_pattern = "%" in (spelling or "")
    is_ready = cells.type == pa.int64() and not cells.null_count and not has_pattern
    text = cells if is_ready else as_text(cells)
    times = None if has_pattern else _standard(text, spelling)
    if times is not None:
        return times
    known = ~is_missing(text)
    text = where_true(text, known)
    if len(text) and not has_pattern and re.fullmatch(r"1(\W\d{3}){3,}", text[0].as_py()):
        text = pc.replace_substring_regex(text, r"\W(\d{3})", r"\1")  # marks for thousands
    try:
        if has_pattern:
            times = Times(each_distinct(text, partial(_by_pattern, pattern=str(spelling)), np.int64))
        else:
            times = _standard(text, spelling)
            times = times or (_decimals(text) if _is_count(text[:1])[0] else _written(text, order))
    except BadValue as bad:
        raise BadValue(np.flatnonzero(known)[bad.row], bad.problem) from None
    values = np.full((*times.values.shape[:-1], len(known)), NO_TIME)
    values[..., known] = times.values
    return times._replace(values=values)


class Joined(NamedTuple):
    values: Ints
    unit: str
    """"date", "serial" for a spreadsheet's days, or "number" where the values give only an order."""
    date_order: str | None
    """The order that the dates proved."""


def join_times(
    pieces: Sequence[Times], column: str, name: str, spelling: str | None, like: Reading
) -> Joined:
    """The whole column, of which some time is not missing.

    Args:
        pieces: Its parts.
        column: What messages call it.
        name: Its name in the file.
        spelling: The option `time_format`.
        like: How an earlier log was read. Its unit holds, and its order of dates where several fit.
    """
    values, date_order = _in_one_order(pieces, column, like.get("date_order"))
    earlier = like.get("time_unit")
    units = {_unit(piece, name, spelling, earlier) for piece in pieces} - {None}
    unit = "number" if "number" in units else "serial" if "serial" in units else "date" if units else earlier
    if unit != "date" and "date" in units:
        if not all(piece.counts for piece in pieces):
            raise FuserecError(f"{column} has both dates and numbers that are no dates. Pass --time none.")
        unit = _unit(Times(values, counts=True), name, spelling, earlier)
    unit = unit or "number"
    if earlier and (unit == "number") != (earlier == "number"):
        now, before = ("numbers", "dates") if unit == "number" else ("dates", "numbers")
        raise FuserecError(
            f"{column} has {now}, but the first log's times were {before}, so they cannot be put in order. "
            "Mend the file, or pass --time none to take its rows as the latest."
        )
    if unit == "serial":
        milliseconds = np.round(values.clip(0) / SECOND * 86_400_000).astype(np.int64)
        values = np.where(values > 0, milliseconds * 10**6 - 25_569 * DAY, NO_TIME)
    elif unit == "date" and values.min() < 400 * DAY:  # a zero or -1 that stands for no time
        is_blank = values < 400 * DAY if pieces[0].counts else np.abs(values.clip(-_EARLIEST)) <= DAY
        values[is_blank & (values.max() > _EARLIEST or bool(earlier))] = NO_TIME
    return Joined(values, unit, date_order)


def _unit(piece: Times, name: str, spelling: str | None, earlier: str | None) -> str | None:
    """None for a piece with nothing but blanks and zeros."""
    if not piece.counts:
        return "date" if (piece.values != NO_TIME).any() else None
    some = piece.values[:: len(piece.values) // 1000 + 1]
    some = some[some > 0]
    if spelling in ("number", "serial", "unix"):
        return spelling.replace("unix", "date")
    if not len(some):
        return None
    if np.median(some) >= _EARLIEST:
        return "date"
    # Whole numbers of this size may as well be a counter, so the name must speak of days. 1982 to 2036.
    are_days = earlier or (some % SECOND).any() or re.search(r"(?i)dat|day|period|(dt|at|on)$", name)
    in_range = some.min() >= 30_000 * SECOND and some.max() < 50_000 * SECOND
    return "serial" if are_days and in_range and earlier != "number" else "number"


def _in_one_order(pieces: Sequence[Times], column: str, remembered: str | None) -> tuple[Ints, str | None]:
    example = next((piece.example for piece in pieces if piece.example), None)
    if example is None:
        return np.concatenate([piece.values for piece in pieces]), None
    fits = {}
    for number, order in enumerate(_PATTERNS):
        values = np.concatenate([p.values[number] if p.example else p.values for p in pieces])
        if not (values == NO_DATE).any():
            fits[order] = values
    if not fits:
        raise FuserecError(f"The dates in {column} mix day-first and month-first order.")
    if remembered in fits:
        return fits[remembered], remembered
    order, values = next(iter(fits.items()))
    if not all(np.array_equal(values, other) for other in fits.values()):
        choices = " or ".join(f"--date-order {order}" for order in fits)
        raise FuserecError(f"Dates such as {shorten(example)} in {column} are ambiguous: pass {choices}.")
    return values, order if len(fits) == 1 else None


def _standard(cells: pa.Array, spelling: str | None) -> Times | None:
    """Whole numbers or ISO 8601, which Arrow reads by itself."""
    for kind in (pa.int64(), pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:8].cast(kind)  # a cast that fails on every cell is slow
            values = to_numpy(cells.cast(kind).view(pa.int64()))
            if kind != pa.int64():
                return Times(values)
            return (None if spelling else _compact(values)) or Times(_scaled(values), counts=True)
    return None


def _compact(counts: Ints) -> Times | None:
    """Times that are written as 20240131, or with the hour, minute and second after that."""
    most = str(counts.max(initial=0))
    if len(most) not in (8, 10, 12, 14) or not "19000101" <= most[:8] <= "21001231":
        return None
    digits = counts[counts > 0] * 10 ** (14 - len(most))
    times = pc.strptime(to_arrow(digits).cast(pa.string()), "%Y%m%d%H%M%S", "ns", error_is_null=True)
    if (to_numpy(pc.day(times), null=-1) != digits // 10**6 % 100).any():  # strptime takes 31 February
        return None
    values = np.full(len(counts), NO_TIME)
    values[counts > 0] = to_numpy(times.view(pa.int64()))
    return Times(values)


def _is_count(text: pa.Array) -> Mask:
    return to_numpy(pc.match_substring_regex(text, r"^-?\d{1,19}([.,]\d{0,18})?([eE]\+?\d\d?)?$"))


def _scaled(counts: Ints) -> Ints:
    """Counts of seconds or finer units, each known by its size."""
    if len(counts) and counts.min() >= 0 and counts.max() < _LAST / SECOND:
        return counts * SECOND
    scaled: Ints = counts * 10 ** _digits_to_add(np.abs(counts.astype(np.float64)))
    return scaled


def _digits_to_add(sizes: Numbers) -> Ints:
    digits: Ints = 9 - 3 * np.searchsorted(_UNITS, sizes, side="right")
    refuse(sizes * 10.0**digits > _LAST, _RANGE)
    return digits


def _decimals(text: pa.Array) -> Times:
    """Counts that may have fractions. A float would round today's seconds to a quarter of a microsecond."""
    refuse(~_is_count(text), "is not a number, as the times above it are")
    text = pc.replace_substring(text, ",", ".")
    numbers = to_numpy(text.cast(pa.float64()))
    digits = _digits_to_add(np.abs(numbers))
    values = np.empty(len(text), np.int64)
    for scale in np.unique(digits):
        exact = where_true(text, digits == scale).cast(pa.decimal128(38, scale), safe=False)
        values[digits == scale] = to_numpy(exact.view(pa.decimal128(38, 0)).cast(pa.int64()))
    return (None if (numbers % 1).any() else _compact(numbers.astype(np.int64))) or Times(values, counts=True)


def _written(text: pa.Array, order: DateOrder | None) -> Times:
    """Days recur, so they are split from the time of day and each distinct one is parsed once."""
    day, hour, minute, second, fraction, half, zone, year = pc.extract_regex(text, _WRITTEN).flatten()
    day = pc.binary_join_element_wise(day, year, text_scalar(""))
    days = each_distinct(day, partial(_days, order=order), np.int64).T
    hours = _whole(hour)
    is_half = filled(half)
    refuse(is_half & (hours > 12), "has no such time of day")
    afternoon = to_numpy(pc.starts_with(pc.ascii_lower(half), "p"))
    hours = np.where(is_half, hours % 12 + 12 * afternoon, hours)
    seconds = 3600 * hours + 60 * _whole(minute) + _whole(second)
    within = seconds * SECOND + _whole(pc.ascii_rpad(fraction, 9, "0"))
    values = days * DAY + within
    for name in pc.unique(zone).to_pylist():
        if name.strip():
            there = to_numpy(pc.equal(zone, text_scalar(name)))
            values[:, there] -= _offsets(values[:, there], name, int(there.argmax()))
    values = np.where(days <= NO_DATE, days, values)
    order_matters = (values != values[0]).any(axis=0)
    if order_matters.any():
        return Times(values, example=text[int(order_matters.argmax())].as_py())
    return Times(values[0])


def _whole(digits: pa.Array) -> Ints:
    return to_numpy(pc.ascii_lpad(digits, 1, "0").cast(pa.int64()))


@lru_cache(maxsize=1 << 15)  # each piece of a column has much the same days
def _days(text: str, order: DateOrder | None) -> list[int]:
    """The day since 1970 under each order, or NO_DATE where that order gives none."""
    words = re.sub(r"[-/., 年月日]+", " ", re.sub(_NOT_OF_THE_DAY, "", text.casefold())).strip()
    words = re.sub(r"^(\d{4}) ?(\d\d)(\d\d)?$", lambda part: f"{part[1]} {part[2]} {part[3] or 1}", words)
    if words in _BLANK_DAYS:
        return [NO_TIME] * len(_PATTERNS)
    days = {each: _day(words, pattern) for each, pattern in _PATTERNS.items()}
    possible = [day for day in days.values() if day != NO_DATE]
    if not possible:
        raise ValueError("is not a date")
    if max(map(abs, possible)) * DAY > _LAST:
        raise ValueError(_RANGE)
    if re.search(r"^\d{4} |[a-z]", words):  # of these only 31-Jan-24 has a second reading, and a rare one
        return [possible[-1 if order == "ymd" else 0]] * len(days)
    if order is None:
        return list(days.values())
    if days[order] == NO_DATE:
        raise ValueError(f"is not a date in {order} order")
    return [days[order]] * len(days)


def _day(words: str, pattern: str) -> int:
    for month, year in product(("%m", "%b", "%B"), ("%Y", "%y")):
        with suppress(ValueError):
            return _since_1970(words, pattern.format(month=month, year=year)).days
    return NO_DATE


def _by_pattern(text: str, pattern: str) -> int:
    try:
        nanoseconds = _since_1970(text, pattern) // timedelta(microseconds=1) * 1000
    except (ValueError, re.error):
        raise ValueError(f"does not fit {pattern!r}") from None
    if abs(nanoseconds) > _LAST:
        raise ValueError(_RANGE)
    return nanoseconds


def _since_1970(text: str, pattern: str) -> timedelta:
    moment = datetime.strptime(text, pattern)
    return moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH


def _offsets(clocks: Ints, zone: str, row: int) -> Ints | int:
    """How far the clocks of a zone such as +01:00 or Europe/Paris were ahead of UTC."""
    zone = _ZONES.get(zone.strip().upper(), zone.strip())
    if found := re.fullmatch(r"(?i)(?:UTC|GMT)? ?([-+])([01]?\d):?([0-5]\d)?([ \[(].*)?", zone):
        return int(found[1] + "1") * (3600 * int(found[2]) + 60 * int(found[3] or 0)) * SECOND
    try:
        start = _EPOCH.replace(tzinfo=ZoneInfo(zone))  # from the package tzdata, if the system has none
    except (LookupError, ValueError, OSError):
        raise BadValue(row, "has no such time zone") from None
    hours, places = np.unique(clocks // (3600 * SECOND), return_inverse=True)
    ahead = [3600 * hour - int((start + timedelta(hours=hour)).timestamp()) for hour in hours.tolist()]
    offsets: Ints = np.array(ahead)[places] * SECOND
    return offsets
