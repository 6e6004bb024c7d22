"""A small search over settings."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from fuserec.settings import Settings

S = TypeVar("S", bound=Settings)


def climb(
    start: S,
    ladders: Mapping[str, Sequence[Any]],
    score: Callable[[S], float],
    go_on: Callable[[], bool] = lambda: True,
) -> tuple[S, float]:
    """Move each setting in turn along its ladder of values, for as long as the score rises."""
    best, known = start, cache(score)
    known(start)
    for name, ladder in ladders.items():
        for direction in (1, -1):
            for value in ladder[::direction]:
                if (value - getattr(best, name)) * direction <= 0:
                    continue
                if not go_on() or known(trial := best.with_settings(**{name: value})) <= known(best):
                    break
                best = trial
    return best, known(best)
