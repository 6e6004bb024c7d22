"""A small search over settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from fuserec.settings import Settings


class Scored(Protocol):
    @property
    def score(self) -> float: ...


S = TypeVar("S", bound=Settings)
Outcome = TypeVar("Outcome", bound=Scored)


def coordinate_search(
    start: S, ladders: Mapping[str, Sequence[Any]], attempt: Callable[[S], Outcome], least_gain: float = 0.0
) -> Outcome:
    """Move each setting in turn along its ladder of values, while the score rises by more than that share."""
    settings, best = start, attempt(start)
    for name, ladder in ladders.items():
        origin = getattr(settings, name)
        above = [value for value in ladder if value > origin]
        below = [value for value in reversed(ladder) if value < origin]
        for values in (above, below):
            for value in values:
                trial = settings.with_settings(**{name: value})
                outcome = attempt(trial)
                if outcome.score <= best.score * (1 + least_gain):
                    break
                settings, best = trial, outcome
            if getattr(settings, name) != origin:
                break
    return best
