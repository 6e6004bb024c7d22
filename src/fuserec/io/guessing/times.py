"""Which columns of a table with a header say when each row happened."""

import re
from itertools import pairwise
from statistics import mean, median

from fuserec.io.evidence import ENOUGH, NUMBER, Column
from fuserec.io.guessing.guess import AFTERWARDS, Doubt, Guess, flag
from fuserec.io.names import ID, LIKELY, SESSION, UNDONE, WHEN, matches

_TIME = rf".*({WHEN}|time.*|unix.*|when|created)"
_OTHER_DATES = rf"{UNDONE}|.*(birth|dob|release|publi|regist|signup|join|expir|since|first|export|snapshot).*"
_STEP = rf"(.*seq|.*sequence|step|hit){ID}?"
_CLOCK = r"\d\d?:\d\d.*"
_COUNT = re.compile(r"\d+(\.\d+)?")


def find_time(guess: Guess) -> None:
    """A usual name wins unless it holds clocks or numbers that are no dates. Then any column of dates may."""
    user, item = guess.found["user"][0], guess.found["item"][0]
    clocks = [one for one in guess.free if one.is_named(f"{_TIME}|clock|hour") and one.holds(_CLOCK)]
    sure = [guess.free[place] for place in matches("time", [one.name for one in guess.free])]
    claims = [one for one in sure if one not in clocks and (_are_times(one) or not one.holds(NUMBER))]
    fresh = [one for one in guess.free if one.name not in guess.earlier and not one.is_named(_OTHER_DATES)]
    if not claims:
        found = [one for one in fresh if _are_times(one) and not (sure and one.is_named(AFTERWARDS))]
        found = [one for one in found if not one.follows(item) and not _is_trait(one, user)]
        found = [one for one in found if one.has_dates] or found
        claims = [found[place] for place in matches("time", [one.name for one in found], LIKELY)] or sure
    claims = [one for one in claims if not _is_day(one)] or claims
    if len(claims) == 1:
        _take(guess, claims[0], clocks)
    elif claims:
        guess.take_one("time", claims)
    elif len(parts := [one for name in ("year", "month", "day") for one in fresh if one.name == name]) == 3:
        guess.take("time", parts)
    for one in fresh:
        if one.is_named(rf"(day|week|period){ID}?|{_STEP}") and one.holds(NUMBER):
            guess.suspect("time", one, "may give the order of events")


def _take(guess: Guess, time: Column, clocks: list[Column]) -> None:
    """A day may have a clock beside it, or a count that orders its rows."""
    if not time.has_dates and not time.is_named(_TIME):
        guess.suspect("time", time, "may hold times")
        return
    if _is_duration(time, guess.found["user"][0]):
        otherwise = f"If it says when each row happened, pass {flag('time', [time])}."
        guess.doubts.append(Doubt(f"{time} seems to hold durations, not times", "--time none", otherwise))
    counts = [one for one in guess.free if one.is_named(f"timeframe|(time)?(offset|elapsed)(ms)?|{_STEP}")]
    counts = [one for one in counts if one.holds(r"\d+") and not one.is_counter]
    guess.take("time", [time, *((clocks or counts)[:1] if _is_day(time) else [])])


def _are_times(column: Column) -> bool:
    """Under a name that says so, a spreadsheet's serial days count too."""
    return column.has_times or (column.is_named(_TIME) and column.holds(r"[34]\d{4}([.,]\d+)?"))


def _is_trait(column: Column, user: Column) -> bool:
    """Such as a last login or a phone number. A session, or a customer's only order, has one date too."""
    may_be_only_visit = user.is_named(SESSION) or column.is_named(LIKELY["time"][0])
    return column.follows(user) and not may_be_only_visit


def _is_day(column: Column) -> bool:
    return column.has_times and column.holds(r"\d{8}|(?!\d{9})[^:]{6,}([t ]00:00[:0.]*z?)?")


def _is_duration(column: Column, user: Column) -> bool:
    """Counts that give an order rise or fall through a user's rows. Durations do neither, and are skewed."""
    if _are_times(column) or len(column.cells) < ENOUGH or not column.holds(_COUNT):
        return False
    if column.name != "time":
        return column.is_named("(view|visit|click)time")
    rows = [(who, float(n)) for who, n in zip(user.cells, column.cells, strict=True) if _COUNT.fullmatch(n)]
    rows.sort(key=lambda row: row[0])
    rises = [b > a for (first, a), (second, b) in pairwise(rows) if first == second and a != b]
    numbers = [number for _, number in rows]
    is_unordered = min(sum(rises), len(rises) - sum(rises)) > len(rises) / 5
    return is_unordered and mean(numbers) > 1.3 * median(numbers)
