"""A table with no header: the user, the item, and then only columns that their values explain."""

from fuserec.io.evidence import ENOUGH, NUMBER, Column
from fuserec.io.guessing.guess import Doubt, Guess, flag
from fuserec.io.names import ID_ROLES


def by_position(guess: Guess) -> None:
    roles = [role for role in ID_ROLES if role in guess.open_roles]
    free, first = guess.free, guess.free[:2]
    # Ids may be of the size of Unix times, so such numbers lead only where two columns of ids follow.
    may_lead = not roles or sum(not (one.is_small or one.has_counts) and one.could_be_ids for one in free) > 2
    times = [one for one in free if one.has_dates] or [one for one in free[2:] if one.has_times]
    times = times or [one for one in first if may_lead and one.has_times]
    events = [one for one in free if one.has_events][: len(free) - len(times) - len(roles)]
    statuses = [one for one in free[2:] if one.has_statuses and one not in events]
    guess.free = [one for one in free if one not in (*times, *events, *statuses)]
    ids, passed = _likeliest_ids(guess.free, len(roles), bool(guess.earlier))
    for role, column in zip(roles, ids[::-1] if _is_amazon_2018(ids) else ids, strict=False):
        guess.take(role, [column])
    if not guess.has_ids:
        return
    user, item = guess.found["user"][0], guess.found["item"][0]
    rest = [one for one in guess.free if one.values and not one.is_counter]
    rest = [one for one in rest if not one.follows(item) or (one.is_small and one.position == 2)]
    numbers = [one for one in rest if one.holds(NUMBER) or one.has_answers]
    serials = [one for one in numbers if not times and one.holds(r"(3[6-9]|4\d)\d{3}")][:1]
    measures = [one for one in numbers if _flaw(one)[0] or (len(numbers) == 1 and not _are_codes(one))]
    rivals = [one for one in rest if one not in (*measures, *serials)]
    reasons = [f"{one} holds kinds of event" for one in events if one in first]
    reasons += [f"{one} holds times" for one in times if one in first[: 1 if one.has_dates else 2]]
    reasons += passed or [f"{one} too may hold ids" for one in rivals[:1]]
    if roles and reasons:
        flags = f"{flag('user', [user])} {flag('item', [item])}"
        guess.doubts.append(Doubt(f"it has no header, and {' and '.join(reasons)}", flags))

    guess.take_one("time", times)
    for one in serials:
        guess.suspect("time", one, "may hold a spreadsheet's serial days")
    guess.take("event", events[:1])
    guess.take("status", statuses)
    is_triples = not events and max(user.position, item.position) == 1
    for one in (one for one in numbers if one in guess.free):
        if len(numbers) == 1 and (is_triples or (one.is_small and len(one.values) > 1)):
            guess.take("rating", [one])
        elif one.has_answers and len(one.values) > 1:
            guess.suspect("label", one, "may say yes or no to the item")


def _likeliest_ids(columns: list[Column], count: int, is_later: bool) -> tuple[list[Column], list[str]]:
    """The first columns that could hold ids, and why any before them could not."""
    flaws = {column: _flaw(column, is_later) for column in columns}
    sound = [column for column in columns if not flaws[column][0]]
    if len(sound) > 2 and not sound[2].follows(sound[1]):
        first, second, third = sound[:3]
        if second.follows(third):
            flaws[second] = 1, f"describes {third}, as a category does"
        elif first.follows(second):
            flaws[second] = 1, f"subdivides {first}, as orders or sessions do"
        elif second.follows(first):
            flaws[first] = 1, f"subdivides {second}, as orders or sessions do"
    best = sorted(columns, key=lambda column: flaws[column][0])[:count]
    passed = [one for one in columns if one not in best and any(one.position < b.position for b in best)]
    return [one for one in columns if one in best], [f"{one} {flaws[one][1]}" for one in passed]


def _flaw(column: Column, is_later: bool = False) -> tuple[int, str]:
    """How surely a column holds no ids, from 0 to 3, and why."""
    if len(column.cells) < ENOUGH:
        return 0, ""
    if column.is_counter:  # as are the users of a test part, which has one row for each
        is_sure = not column.position and not is_later and len(column.cells) < 100
        return 2 + is_sure, "is a row number"
    if column.is_unique:
        return 1, "has no value twice"
    if len(column.values) < 2:  # as may be so of ids, at the top of a sorted file
        is_id = column.holds(r".*\d.*") and column.position < (1 if column.has_answers else 2)
        return 0 if is_id else 2, "has only one value"
    if not column.could_be_ids:
        return 2 if column.has_answers else 3, "holds measures or answers"
    if column.is_small and column.position and column.takes_turns:
        return 1 + (column.position > 1), "holds a few small numbers, as ratings do"
    if column.has_counts and column.position > 1:
        return 1, "holds counts"
    return int(column.is_few and column.holds(r"\D+|\d")), "holds only a few values, as kinds of event do"


def _are_codes(column: Column) -> bool:
    """Whether its numbers are all of one length, as counts are not."""
    return column.holds(r"\d{3,}") and len(column.cells) >= ENOUGH and len(set(map(len, column.values))) == 1


def _is_amazon_2018(ids: list[Column]) -> bool:
    """Those files have the item first."""
    return len(ids) == 2 and ids[0].holds(r"b[0-9a-z]{9}|\d{9}[\dx]") and ids[1].holds(r"a[0-9a-z]{8,}")
