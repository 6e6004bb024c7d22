"""Which column holds what, where the user has not said. Each guess is held against the values."""

import re
import shlex
from collections.abc import Collection
from itertools import pairwise
from statistics import mean, median
from typing import NamedTuple

from fuserec.io.evidence import ENOUGH, NUMBER, Column
from fuserec.io.names import ANONYMOUS, ID, ID_ROLES, LIKELY, ROLES, SURE, UNDONE, WHEN, Role, Tiers, matches

Columns = dict[Role, list[Column]]

_CLOCK = r"\d\d?:\d\d.*"
_OTHER_DATES = r".*(birth|dob|release|publi|regist|signup|join|expir|launch|since|first).*"
_TIME_WORDS = rf".*({WHEN}|time.*|unix.*|when|created)"
_AFTERWARDS = r".*(ship|deliver|end|updat|modif|due|return|paid|load|receiv).*"
_SEQUENCE = rf"timeframe|.*(offset|elapsed)(ms|time)?|(.*seq|.*sequence|step|hit){ID}?"
_CIRCUMSTANCE = r".*(verified|mobile|weekend|holiday|gift|promo|discount|new|reorder|marketing|gender|sex).*"


class Doubt(NamedTuple):
    """Why the evidence is too weak to go on."""

    reason: str
    flags: str
    """Those of the likeliest reading."""
    otherwise: str = ""


class Guess:
    """The likeliest reading of a table, and the doubts about it.

    Args:
        free: The columns that have no role yet.
        found: Those that have.
        unused: The roles that the user has turned off.
        passed_over: The names of an earlier log's columns. What it left unread stays so.
    """

    def __init__(
        self, free: list[Column], found: Columns, unused: Collection[str], passed_over: Collection[str]
    ) -> None:
        self.free, self.found, self.passed_over = free, dict(found), passed_over
        self.wanted = [role for role in ROLES if role not in found and role not in unused]
        self.unused = [role for role in ROLES if role in unused]
        self.doubts: list[Doubt] = []

    def by_names(self) -> None:
        unnamed = [role for role in ID_ROLES if role in self.wanted and not self._named(role)]
        for role in unnamed:
            self._pick_ids(role, f"no name says which column holds the {role}s")
        if self.found.keys() >= set(ID_ROLES):
            self.free = [
                one for one in self.free if not any(matches(role, [one.name]) for role in self.unused)
            ]
            for role in list(self.wanted):
                self._named(role)
            self._doubt_the_rest()

    def by_convention(self) -> None:
        """With no header: the user, the item, and then only columns that their values explain."""
        roles, first = [role for role in ID_ROLES if role in self.wanted], self.free[:2]
        may_lead = not roles or sum(not one.is_small and one.could_be_ids for one in self.free) > 2
        dates = [one for one in self.free if one.has_dates] or [one for one in self.free[2:] if one.has_times]
        dates = dates or [one for one in first if may_lead and one.has_times]
        events = [one for one in self.free if one.has_events][: len(self.free) - len(dates) - len(roles)]
        statuses = [one for one in self.free[2:] if one.has_statuses and one not in events]
        self.free = [one for one in self.free if one not in (*dates, *events, *statuses)]
        reasons = [f"{one} holds kinds of event" for one in events if one in first]
        reasons += [f"{one} holds times" for one in dates if one in first[:1]]
        ids, passed = _likeliest_ids(self.free, len(roles), bool(self.passed_over))
        for role, column in zip(roles[:: -1 if _is_amazon_2018(ids) else 1], ids, strict=False):
            self._take(role, [column])
        if not self.found.keys() >= set(ID_ROLES):
            return
        user, item = (self.found[role][0] for role in ID_ROLES)
        rest = [one for one in self.free if not one.is_counter and one.values]
        rest = [one for one in rest if not one.follows(item) or (one.is_small and one.position == 2)]
        numbers = [one for one in rest if one.holds(NUMBER) or one.has_answers]
        rivals = [one for one in rest if one not in numbers or (len(numbers) > 1 and not _flaw(one)[0])]
        reasons += passed or [f"{one} too may hold ids" for one in rivals[:1]]
        if roles and reasons:
            flags = f"{flag('user', [user])} {flag('item', [item])}"
            self.doubts.append(Doubt(f"it has no header, and {' and '.join(reasons)}", flags))
        self._take_one("time", dates)
        self._take("event", events[:1])
        self._take("status", statuses)
        is_plain = not events and max(user.position, item.position) == 1
        if len(numbers) == 1 and (is_plain or (numbers[0].is_small and len(numbers[0].values) > 1)):
            self._take("rating", numbers)
        for one in numbers:
            if len(numbers) > 1 and one.has_answers and len(one.values) > 1:
                self._doubt(one, "may say yes or no to the item", "label")

    def _named(self, role: Role) -> bool:
        """Give a role to the column whose name has the best claim to it."""
        sure = self._best(role, [one for one in self.free if not self._is_ruled_out(role, one)], SURE)
        fresh = [one for one in self.free if role in ID_ROLES or one.name not in self.passed_over]
        is_weak = role == "time" and not any(one.has_times for one in sure)
        likely = []
        if not sure or is_weak:
            named = [one for one in fresh if matches(role, [one.name], LIKELY)]
            likely = self._best(role, [one for one in named if self._fits(role, one)], LIKELY)
        if role == "time":
            self._take_time([one for one in likely if one.has_dates] or likely or sure, bool(likely))
        elif role == "status":  # any of them may call an order off
            more = [one for one in fresh if matches(role, [one.name], LIKELY) and self._fits(role, one)]
            self._take(role, [one for one in self.free if one in more or one.is_named(SURE[role][0])])
        elif role in ("basket", "event", "title"):
            self._take(role, (sure or likely)[:1])
        else:
            self._take_one(role, sure or likely)
        if role in ID_ROLES and role in self.found:
            self._check_ids(role)
        return role in self.found

    def _best(self, role: Role, columns: list[Column], tiers: Tiers) -> list[Column]:
        return [columns[place] for place in matches(role, [one.name for one in columns], tiers)]

    def _is_ruled_out(self, role: Role, column: Column) -> bool:
        """A ranked list's score is no rating, a review's title no item's, and a parcel's weight no count."""
        beside = {"score": "rank", "title": "text|helpfulvote"}.get(column.name)
        if beside is not None:
            return any(one.is_named(beside) for one in self.free)
        if role == "event" and column.name:
            return set(column.values) in ({"1", "-1"}, {"true", "false"})
        return column.name == "weight" and column.table.width > 4

    def _fits(self, role: Role, column: Column) -> bool:
        """Whether the values bear out a name that is only likely."""
        if role != "item" and column.holds(r"\[.*\]"):
            return False
        if role in ID_ROLES:
            is_address = "email" not in column.name or column.holds(r".+@.+|[0-9a-f]{16,}")
            return is_address and not (column.has_answers and len(column.cells) >= ENOUGH)
        user, item = (self.found[one][0] for one in ID_ROLES)
        if role == "status" and column.is_named(UNDONE):  # a library's loans nearly all have a return date
            return column.has_answers or (column.filled_share < 0.5 and not column.holds(NUMBER))
        if role == "status":
            is_used = "status" in column.name or column.has_statuses
            return is_used and (column.is_named(".*(order|item).*") or not column.follows(user))
        fits = {
            "time": lambda: _are_times(column, user) and not column.is_named(f"{_OTHER_DATES}|{UNDONE}"),
            "label": lambda: column.has_answers and not column.is_named(_CIRCUMSTANCE),
            "event": lambda: column.has_events and not column.has_answers and not column.is_named(".*status"),
            "rating": lambda: column.is_small,
            "quantity": lambda: column.name != "amount" or column.holds(r"-?[1-9]\d?"),
        }.get(role, lambda: True)()
        return fits and (role in ("basket", "title", "quantity", "label") or not column.follows(item))

    def _take(self, role: Role, columns: list[Column]) -> None:
        if columns and role in self.wanted:
            self.found[role] = columns
            self.wanted.remove(role)
            self.free = [one for one in self.free if one not in columns]

    def _take_one(self, role: Role, columns: list[Column]) -> None:
        """Of several with an equal claim, the likeliest is the first that is filled, and is no row's own."""
        if len(columns) > 1 and role in self.wanted:
            reason = f"{' and '.join(map(str, columns))} could each be the {role}"
            columns = sorted(columns, key=lambda one: _unlikeliness(role, one))
            self.doubts.append(Doubt(reason, flag(role, columns[:1])))
        self._take(role, columns[:1])

    def _pick_ids(self, role: Role, reason: str) -> None:
        others = [one for one in self.free if not any(matches(each, [one.name]) for each in ROLES[2:])]
        best = sorted(others, key=lambda one: _unlikeliness(role, one))[
            : 2 - len(self.found.keys() & ID_ROLES)
        ]
        if best:
            self.found[role] = [min(best, key=lambda one: one.position)]
            self.free.remove(self.found[role][0])
            self.wanted = [each for each in self.wanted if each != role]
            self.doubts.append(Doubt(reason, flag(role, self.found[role])))

    def _check_ids(self, role: Role) -> None:
        column = self.found[role][0]
        if len(column.cells) < ENOUGH or self.passed_over:
            return
        spares = [one for pattern in ANONYMOUS for one in self.free if one.is_named(pattern) and one.values]
        has_rival = any(one.is_named(f".+{ID}") and one.could_be_ids for one in self.free)
        is_few_words = column.is_few and column.holds(r"\D{3,}") and not column.is_named(f".*{ID}")
        people = [one for one in self.free if role == "user" and _may_own_sessions(one, column)]
        if role == "user" and spares and column.filled_share <= 0.5:
            flags = flag(role, [column, spares[0]]), f"To drop those rows, pass {flag(role, [column])}."
            self.doubts.append(Doubt(f"most rows have nothing in {column}, but have {spares[0]}", *flags))
        elif people:
            flags = flag(role, people[:1]), f"To take sessions as users, pass {flag(role, [column])}."
            self.doubts.append(Doubt(f"{people[0]} may say whose session each is", *flags))
        elif has_rival and (is_few_words or column.has_events):
            del self.found[role]
            self._pick_ids(role, f"{column} holds only a few words, unlike a column of {role}s")

    def _take_time(self, claims: list[Column], is_unsure: bool) -> None:
        """The time may be in parts: a date and a clock or a count within the day, or year, month and day."""
        clocks = [one for one in self.free if one.holds(_CLOCK) and one.is_named(f".*{WHEN}|clock|hour")]
        claims = [one for one in claims if one not in clocks] or claims[:1]
        claims = [one for one in claims if one.has_times] or claims
        claims = [one for one in claims if not _is_day(one)] or claims
        parts = [one for name in ("year", "month", "day") for one in self.free if one.name == name]
        if not claims and len(parts) == 3:
            self._take("time", parts)
        elif len(claims) == 1 and _is_day(claims[0]):
            counts = [one for one in self.free if one.is_named(_SEQUENCE) and one.holds(r"\d+")]
            counts = [one for one in counts if "zone" not in one.name and not one.is_counter]
            self._take("time", claims + (clocks or counts)[:1])
        else:
            self._take_one("time", claims)
        if len(claims) != 1:
            return
        time, keep = claims[0], f"If it says when each row happened, pass {flag('time', claims)}."
        if _is_duration(time, self.found["user"][0]):
            self.doubts.append(Doubt(f"{time} seems to hold durations, not times", "--time none", keep))
        elif is_unsure and not time.has_dates and not time.is_named(_TIME_WORDS):
            self._doubt(time, "may hold times", "time")

    def _doubt_the_rest(self) -> None:
        """What would change the events if it were read is never passed over."""
        rest = [
            one for one in self.free if one.name not in self.passed_over and not one.is_named(_CIRCUMSTANCE)
        ]
        is_bare = not self.found.keys() & {"rating", "quantity", "event", "basket"}
        for one in rest:
            may_answer = len(rest) < 3 or one.is_named(".*(ed|response|outcome|answer|result|target)|y")
            is_amount = one.holds(r"-?\d{1,3}") or one.is_named(".*(amount|total|revenue|sales|value|price)")
            negatives = sum(cell.startswith("-") for cell in one.cells) if one.has_negatives else 0
            if one.has_answers and len(one.values) > 1 and (negatives or (is_bare and may_answer)):
                self._doubt(one, "may say yes or no to the item", "label")
            elif 0 < negatives < 0.4 * len(one.cells) and is_amount and not one.is_named(f".*{ID}"):
                self._doubt(one, "has some negative amounts, which may be returns", "quantity")
            elif one.is_named(rf"(day|week|period|step|seq|sequence){ID}?") and one.holds(NUMBER):
                self._doubt(one, "may give the order of events", "time")

    def _doubt(self, column: Column, reason: str, role: Role) -> None:
        is_trait = any(column.follows(self.found[each][0]) for each in ID_ROLES)
        if column in self.found.get(role, ()) or (role in self.wanted and not is_trait):
            self._take(role, [column])
            self.doubts.append(
                Doubt(f"{column} {reason}", flag(role, [column]), f"If not, pass --{role} none.")
            )


def flag(role: Role, columns: list[Column]) -> str:
    return f"--{role} {shlex.quote(','.join(column.option for column in columns))}"


def _unlikeliness(role: Role, column: Column) -> tuple[bool, ...]:
    if role not in ID_ROLES:
        return column.filled_share < 0.9, column.is_named(_AFTERWARDS)
    is_coded = column.is_named(f".+{ID}|sku|id.+")
    return not column.could_be_ids, column.is_unique, column.is_small, column.filled_share < 0.5, not is_coded


def _likeliest_ids(columns: list[Column], count: int, is_later: bool) -> tuple[list[Column], list[str]]:
    """The first columns that could hold ids in a file with no header, and why any before them could not."""
    flaws = {column: _flaw(column, is_later) for column in columns}
    sound = [column for column in columns if not flaws[column][0]]
    for first, second, third in zip(sound, sound[1:2], sound[2:3], strict=False):
        if third.follows(second):
            break
        for finer, coarser in ((first, second), (second, first)):
            if coarser.follows(finer):
                flaws[finer] = 1, f"has one value of {coarser} for each of its own, as an order has"
                break
        if second.follows(third):
            flaws[second] = 1, f"describes {third}, as a category does"
    best = sorted(columns, key=lambda column: flaws[column][0])[:count]
    passed = [one for one in columns if one not in best and any(one.position < b.position for b in best)]
    return [one for one in columns if one in best], [f"{one} {flaws[one][1]}" for one in passed]


def _flaw(column: Column, is_later: bool = False) -> tuple[int, str]:
    """How surely a column holds no ids, and why. In a test part, users may well count the rows."""
    if len(column.cells) < ENOUGH:
        return 0, ""
    if column.is_counter:
        return 1 if is_later or len(column.cells) >= 100 else 2, "is a row number"
    if column.is_unique:
        return 1, "has no value twice"
    if len(column.values) < 2:  # as may be so of ids, at the top of a sorted file
        return int(
            not column.holds(r".*\d.*") or (column.has_answers and column.position > 0)
        ), "has only one value"
    if not column.could_be_ids:
        return 1 + (not column.has_answers), "holds measures or answers"
    if column.is_small and column.position and column.takes_turns:
        return 1, "holds a few small numbers, as ratings do"
    return int(column.is_few and column.holds(r"\D+|\d")), "holds only a few values, as kinds of event do"


def _may_own_sessions(column: Column, user: Column) -> bool:
    """Whether a column whose name says nothing holds people, where the users would be sessions."""
    if not user.is_named(ANONYMOUS[1]) or column.is_named(_TIME_WORDS) or not column.could_be_ids:
        return False
    is_many = max(3, len(user.values) / 20) < len(column.values) < len(user.values)
    return is_many and column.holds(r"\S*[\d@]\S*") and not column.is_small and column.follows(user)


def _are_times(column: Column, user: Column) -> bool:
    """Under a name that says so, a spreadsheet's serial days count too. A phone number does not."""
    if column.is_named(_TIME_WORDS):
        return column.has_times or column.holds(r"[34]\d{4}([.,]\d+)?")
    return column.has_dates or (column.has_times and not column.follows(user))


def _is_day(column: Column) -> bool:
    return column.holds(r"\d{8}|(?!\d+$)[^:]{6,}([t ]00:00[:0.]*z?)?") and column.has_times


def _is_duration(column: Column, user: Column) -> bool:
    """Counts that give an order rise or fall through a user's rows. Durations do neither, and are skewed."""
    if column.has_times or len(column.cells) < ENOUGH or not column.holds(r"\d+(\.\d+)?"):
        return False
    if column.is_named(r"(view|visit|click)time"):
        return not _are_times(column, user)
    cells = zip(user.cells, column.cells, strict=True)
    rows = sorted(
        ((who, float(n)) for who, n in cells if re.fullmatch(r"\d+(\.\d+)?", n)), key=lambda r: r[0]
    )
    rises = [b > a for (first, a), (second, b) in pairwise(rows) if first == second and a != b]
    numbers = [number for _, number in rows]
    is_unordered = min(sum(rises), len(rises) - sum(rises)) > len(rises) / 5
    return column.name == "time" and is_unordered and mean(numbers) > 1.3 * median(numbers)


def _is_amazon_2018(ids: list[Column]) -> bool:
    """Those files have the item first."""
    return len(ids) == 2 and ids[0].holds(r"b[0-9a-z]{9}|\d{9}[\dx]") and ids[1].holds(r"a[0-9a-z]{8,}")
