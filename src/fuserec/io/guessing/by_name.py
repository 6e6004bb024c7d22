"""A table with a header: a role goes to the name with the best claim, if its values do not gainsay it."""

from fuserec.io.evidence import ENOUGH, NUMBER, Column
from fuserec.io.guessing.guess import Doubt, Guess, flag, unlikeliness
from fuserec.io.guessing.times import find_time
from fuserec.io.names import (
    ANONYMOUS,
    ID,
    ID_ROLES,
    LIKELY,
    ROLES,
    SESSION,
    SURE,
    UNDONE,
    Role,
    Tiers,
    matches,
)

# Where these are yes or no, they say how a row came about, and not whether the item was liked.
_CIRCUMSTANCE = r".*(verified|mobile|weekend|holiday|gift|promo|discount|new|reorder|marketing|gender|sex).*"
_TALLY = r".*(helpful|count|num).*|.*(like|click|vote|purchase)s"
_MEANINGS: tuple[Role, ...] = ("rating", "quantity", "event", "basket")  # which say what a row is


def by_name(guess: Guess) -> None:
    roles = [role for role in ID_ROLES if role in guess.open_roles]
    for role in roles:
        guess.take_one(role, _claims(guess, role))
    for role in roles:
        if role not in guess.found:
            _pick_ids(guess, role, f"no name says which column holds the {role}s")
        elif not guess.earlier and len(guess.found[role][0].cells) >= ENOUGH:
            _check_ids(guess, role, guess.found[role][0])
    if not guess.has_ids:
        return
    guess.free = [one for one in guess.free if not any(matches(role, [one.name]) for role in guess.unused)]
    for role in guess.open_roles:
        if role == "time":
            find_time(guess)
        elif role == "status":  # any of them may call an order off
            guess.take(
                role, [one for one in guess.free if matches(role, [one.name]) or _fits(guess, role, one)]
            )
        elif role in ("basket", "event", "title"):
            guess.take(role, _claims(guess, role)[:1])
        else:
            guess.take_one(role, _claims(guess, role))
    _suspect_the_rest(guess)


def _claims(guess: Guess, role: Role) -> list[Column]:
    def best(columns: list[Column], tiers: Tiers) -> list[Column]:
        return [columns[place] for place in matches(role, [one.name for one in columns], tiers)]

    sure = best([one for one in guess.free if not _is_ruled_out(guess, role, one)], SURE)
    return sure or best([one for one in guess.free if _fits(guess, role, one)], LIKELY)


def _is_ruled_out(guess: Guess, role: Role, column: Column) -> bool:
    """A ranked list's score is no rating, a review's title no item's, and a parcel's weight no count."""
    beside = {"score": "rank", "title": "text|helpfulvote"}.get(column.name)
    if beside is not None:
        return any(one.is_named(beside) for one in guess.free)
    if role == "event" and matches(role, [column.name]):
        return set(column.values) in ({"1", "-1"}, {"true", "false"})
    return column.name == "weight" and column.table.width > 4


def _fits(guess: Guess, role: Role, column: Column) -> bool:
    """Whether a name is a likely one for the role, and the values bear it out."""
    if not matches(role, [column.name], LIKELY) or (role != "item" and column.holds(r"\[.*\]")):
        return False
    if "email" in column.name and role == "user":
        return column.holds(r".+@.+|[0-9a-f]{16,}")
    if role in ID_ROLES:
        is_vague = not column.is_named(f".*{ID}") and len(column.cells) >= ENOUGH
        return not (is_vague and (column.is_few or column.is_unique or column.has_answers))
    if column.name in guess.earlier:
        return False
    user, item = guess.found["user"][0], guess.found["item"][0]
    match role:
        case "status" if column.is_named(UNDONE):  # a library's loans nearly all have a return date
            return column.has_answers or (column.filled_share < 0.5 and not column.holds(NUMBER))
        case "status":
            is_status = "status" in column.name or column.has_statuses
            return is_status and (column.is_named(".*(order|item).*") or not column.follows(user))
        case "label":
            return column.has_answers and not column.is_named(f"{_CIRCUMSTANCE}|{_TALLY}")
        case "event":
            is_other = column.has_answers or column.is_named(".*status")
            return column.has_events and not is_other and not column.follows(item)
        case "rating":
            return column.is_small and not column.follows(item) and not column.follows(user)
        case _:
            return column.name != "amount" or column.holds(r"-?[1-9]\d?")


def _pick_ids(guess: Guess, role: Role, reason: str) -> None:
    """Where both the users and the items are to be picked, the users come first."""
    others = [one for one in guess.free if not any(matches(each, [one.name]) for each in ROLES[2:])]
    count = sum(each not in guess.found for each in ID_ROLES)
    best = sorted(others, key=lambda one: unlikeliness(role, one))[:count]
    if best:
        guess.take(role, [min(best, key=lambda one: one.position)])
        guess.doubts.append(Doubt(reason, flag(role, guess.found[role])))


def _check_ids(guess: Guess, role: Role, column: Column) -> None:
    """Doubt a column that is named for a role, if the values of another suit it better."""

    def doubt(reason: str, instead: list[Column]) -> None:
        otherwise = f"To read {column} all the same, pass {flag(role, [column])}."
        guess.doubts.append(Doubt(reason, flag(role, instead), otherwise))

    others = [one for one in guess.free if one.could_be_ids and not matches("basket", [one.name])]
    likely = [one for one in others if matches(role, [one.name], LIKELY) and not one.is_unique]
    coded = likely or [one for one in others if role == "item" and one.is_named(f".+{ID}") and not one.is_few]
    spares = [one for names in (ANONYMOUS, SESSION) for one in others if one.is_named(names)]
    owners = [one for one in others if column.is_named(SESSION) and _may_own(one, column)]
    if role == "user" and spares and column.filled_share <= 0.5:
        doubt(f"most rows have nothing in {column}, but have {spares[0]}", [column, spares[0]])
    elif owners:
        doubt(f"{owners[0]} may say whose session each is", owners[:1])
    elif likely and column.is_counter:
        doubt(f"{column} is a row number", likely[:1])
    elif coded and column.is_few and column.holds(r"\D{3,}") and not column.is_named(f".*{ID}"):
        doubt(f"{column} holds only a few words", coded[:1])


def _may_own(column: Column, sessions: Column) -> bool:
    """Whether a column holds people, as opposed to the country or the start of each session."""
    is_many = max(3, len(sessions.values) / 20) < len(column.values) < len(sessions.values)
    is_coded = column.holds(r"\S*[\d@]\S*") and not column.is_small and not column.has_times
    return is_many and is_coded and column.follows(sessions)


def _suspect_the_rest(guess: Guess) -> None:
    """What would change the events if it were read is never passed over."""
    rest = [one for one in guess.free if one.name not in guess.earlier and not one.is_named(_CIRCUMSTANCE)]
    is_bare = not any(role in guess.found for role in _MEANINGS)
    for one in rest:
        may_answer = len(rest) < 3 or one.is_named(".*(ed|response|outcome|answer|result|target)|y")
        is_amount = one.holds(r"-?\d{1,3}") or one.is_named(".*(amount|total|revenue|sales|value|price)")
        if one.has_answers and len(one.values) > 1 and (one.negative_share or (is_bare and may_answer)):
            guess.suspect("label", one, "may say yes or no to the item")
        elif 0 < one.negative_share < 0.4 and is_amount and not one.is_named(f".*{ID}"):
            guess.suspect("quantity", one, "has some negative amounts, which may be returns")
