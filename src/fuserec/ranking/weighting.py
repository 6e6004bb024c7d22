"""How much each past item counts: by its recency, its kind of event and its repeats."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuserec.arrays import Floats, Rows
from fuserec.kernels.compiling import kernel
from fuserec.ranking.histories import Histories

Form = Literal["share", "latest", "count"]
_SHARE, _LATEST, _COUNT = range(3)
_ANY_KIND, _ABSENT_KIND = -1, -2
_FAINTEST = math.log(1e-3)  # an event that has faded further counts for nothing, and costs nothing
_NO_VALUES, _NO_KINDS = np.empty(0, np.int64), np.empty(0, np.int16)


class Weighting(NamedTuple):
    """An event has the amount decay^(baskets since) · exp(-age / lifetime). By default, all have 1.

    Args:
        decay: What is left of an event with each later basket. With 0, only the last basket counts.
        lifetime: The seconds in which an event fades by a factor of e, or None if it does not.
        kind: Count only the events of this kind.
        form: With "share", an item has the amount of its latest event, and a history's amounts are then
            scaled to length 1. "latest" leaves them unscaled. With "count", an item has log(1 + their sum).
    """

    decay: float = 1.0
    lifetime: float | None = None
    kind: str | None = None
    form: Form = "share"

    @property
    def fades(self) -> bool:
        """Whether earlier events count for less."""
        return self.decay != 1 or self.lifetime is not None


LAST_BASKET = Weighting(decay=0.0)


class Weighted(NamedTuple):
    """Histories as their distinct items, with a column of amounts for each weighting."""

    past: Rows
    amounts: Floats


def weigh(histories: Histories, weightings: Sequence[Weighting]) -> Weighted:
    events, past = histories.events, histories.past
    rules, fades = _rules(tuple(weightings), events.kinds.names if events.kinds else ())
    amounts = np.zeros((len(past.indices), len(weightings)), np.float32)
    _weigh(
        histories.rows.astype(np.int64, copy=False),
        *events.rows,
        events.steps if fades else _NO_VALUES,
        _NO_VALUES if events.times is None else events.times,
        _NO_KINDS if events.kinds is None else events.kinds.codes.astype(np.int16, copy=False),
        histories.now,
        rules,
        *past,
        amounts,
    )
    return Weighted(past, amounts)


@lru_cache(maxsize=64)
def _rules(weightings: tuple[Weighting, ...], kinds: tuple[str, ...]) -> tuple[NDArray[np.float64], bool]:
    """For each: the loss of log amount with a basket and with a nanosecond, the kind, and the form."""
    codes = {None: _ANY_KIND} | {name: code for code, name in enumerate(kinds)}
    forms = {"share": _SHARE, "latest": _LATEST, "count": _COUNT}
    rules = [
        (
            -math.log(max(one.decay, 1e-30)),
            0.0 if one.lifetime is None else 1e-9 / one.lifetime,
            codes.get(one.kind, _ABSENT_KIND),
            forms[one.form],
        )
        for one in weightings
    ]
    return np.array(rules, np.float64).reshape(-1, 4), any(one.decay != 1 for one in weightings)


@kernel
def _weigh(
    rows: Any,
    indptr: Any,
    items: Any,
    steps: Any,
    times: Any,
    kinds: Any,
    now: int,
    rules: Any,
    past_indptr: Any,
    past: Any,
    amounts: Any,
) -> None:
    """`steps`, `times` and `kinds` may be empty."""
    places = np.empty(0, np.int64)
    for user in range(len(rows)):
        start, end = past_indptr[user], past_indptr[user + 1]
        if start == end:
            continue
        first, last = indptr[rows[user]], indptr[rows[user] + 1]
        located = False
        for column in range(len(rules)):
            by_step, by_time, kind, form = rules[column]
            if by_step == 0 and by_time == 0 and kind == _ANY_KIND and form == _SHARE:
                amounts[start:end, column] = (end - start) ** -0.5
                continue
            if not located:
                places, located = _places(items[first:last], past[start:end]) + start, True
            latest = times[last - 1] if len(times) else 0
            origin = float(latest if form == _SHARE else max(latest, now))
            for event in range(first, last):
                faded = by_step * (steps[last - 1] - steps[event]) if len(steps) else 0.0
                faded += by_time * (origin - times[event]) if len(times) else 0.0
                if -faded > _FAINTEST and (kind == _ANY_KIND or (len(kinds) and kinds[event] == kind)):
                    amount, place = math.exp(-faded), places[event - first]
                    held = amounts[place, column]
                    amounts[place, column] = held + amount if form == _COUNT else max(held, amount)
            _finish(amounts[start:end, column], form)


@kernel
def _places(items: Any, distinct: Any) -> Any:
    """The place of each item among the distinct ones, by bisection."""
    places = np.empty(len(items), np.int64)
    for number in range(len(items)):
        place, count = 0, len(distinct)
        while count > 1:
            place += count // 2 * (distinct[place + count // 2] <= items[number])
            count -= count // 2
        places[number] = place
    return places


@kernel
def _finish(amounts: Any, form: float) -> None:
    squares = 1e-30
    for amount in amounts:
        squares += amount * amount
    for place in range(len(amounts)):
        if form == _SHARE:
            amounts[place] /= math.sqrt(squares)
        elif form == _COUNT:
            amounts[place] = math.log1p(amounts[place])
