"""Which settings a search varies, and over what. It follows from the fields, so any model has a space."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import TypeAdapter, ValidationError

from fuserec.data import Interactions
from fuserec.errors import FuserecError
from fuserec.selection.part import Part
from fuserec.selection.trials import Model
from fuserec.settings import Settings
from fuserec.training.method import Method

S = TypeVar("S", bound=Settings)
Space = dict[str, BaseDistribution]
"""By name. A setting of a part is written as `hfgcl.temperature`."""
Vary = Mapping[str, str | Sequence[Any]]

RANGES = {"l2": (1e-7, 1e-2), "layers": (0, 4), "first_layer": (0, 3)}
FACTORS = {"learning_rate": (0.5, 10.0), "temperature": (0.4, 2.5), "contrast_weight": (0.1, 10.0)}
USUAL_FACTORS = 0.25, 4.0
# The schedule and the blend are left to validation, and a model's size and time to whoever runs it.
NOT_SEARCHED = {*Method.model_fields, "blend", "time_budget"} - {*RANGES, *FACTORS}


def space_of(model: Model, data: Interactions, vary: Vary | None) -> Space:
    """Either what `vary` names, or the numbers that the model was not given."""
    if vary:
        return {name: _asked(model, name, values) for name, values in vary.items()}
    space = dict(_usual(model, data))
    if not space:
        raise FuserecError(f"{model.name} has no setting left to search.")
    return space


def changed(settings: S, values: Mapping[str, Any]) -> S:
    """A copy with other values, which may be those of its parts."""
    own = {name: value for name, value in values.items() if "." not in name}
    for part in dict.fromkeys(name.partition(".")[0] for name in values if name not in own):
        inner = getattr(settings, part, None)
        if not isinstance(inner, Settings):
            raise FuserecError(f"{type(settings).__name__} has no part {part!r}.")
        theirs = {name.partition(".")[2]: v for name, v in values.items() if name.startswith(f"{part}.")}
        own[part] = changed(inner, theirs)
    return settings.with_settings(**own)


def _usual(given: Settings, data: Interactions) -> Iterator[tuple[str, BaseDistribution]]:
    resolved = given.resolved(data)
    for name, field in type(given).model_fields.items():
        value = getattr(resolved, name)
        # A default of 0 says that the method does without it: with layers, MF is not MF.
        if name in NOT_SEARCHED or field.default == 0:
            continue
        if isinstance(value, Part):
            part = getattr(given, name) or value  # as it was given, since resolving sets more of it
            yield from ((f"{name}.{inner}", span) for inner, span in _usual(part, data))
        elif name not in given.model_fields_set:
            ends = _ends(resolved, name, field.annotation)
            if ends is not None:
                yield name, _span(*_within(ends, field.metadata, field.annotation))


def _ends(settings: Settings, name: str, kind: Any) -> tuple[float, float] | None:
    if kind not in (int, float):
        return None
    if name in RANGES:
        return RANGES[name]
    ladder = getattr(settings, "ladders", {}).get(name)
    if ladder:
        return min(ladder), max(ladder)
    value = getattr(settings, name)
    if kind is float and value > 0:
        down, up = FACTORS.get(name, USUAL_FACTORS)
        return down * value, up * value
    return None


def _within(ends: tuple[float, float], limits: list[Any], kind: Any) -> tuple[float, float]:
    """Clipped to the field's limits. A draw that lands on an open one is refused, and drawn again."""
    lows = [getattr(limit, side) for limit in limits for side in ("ge", "gt") if hasattr(limit, side)]
    highs = [getattr(limit, side) for limit in limits for side in ("le", "lt") if hasattr(limit, side)]
    return kind(max([ends[0], *lows])), kind(min([ends[1], *highs]))


def _span(low: float, high: float) -> BaseDistribution:
    log = low > 0 and high > 6 * low
    if isinstance(low, int):
        return IntDistribution(low, int(high), log)
    return FloatDistribution(low, high, log)


def _asked(model: Model, name: str, values: str | Sequence[Any]) -> BaseDistribution:
    """From `low..high`, `a,b,c` or a list. The setting itself turns text into numbers."""
    ranged = isinstance(values, str) and ".." in values
    listed = values.split(".." if ranged else ",") if isinstance(values, str) else values
    found = list(dict.fromkeys(_value(model, name, value) for value in listed))
    if found and not ranged:
        return CategoricalDistribution(found)
    if len(found) != 2 or not all(type(end) in (int, float) for end in found) or found[0] > found[1]:
        raise FuserecError(f"Vary {name} over numbers low..high or over values a,b,c, not {values!r}.")
    return _span(*found)


def _value(settings: Settings, name: str, text: Any) -> Any:
    """Checked against the setting's own type and limits, but not yet against other settings."""
    part, dot, rest = name.partition(".")
    inner = getattr(settings, part, None)
    if dot and isinstance(inner, Settings):
        return _value(inner, rest, text)
    field = type(settings).model_fields.get(name)
    if field is not None:
        adapter = TypeAdapter(field.rebuild_annotation(), config={"allow_inf_nan": False})
        with suppress(ValidationError):
            return adapter.validate_python(text)
    return getattr(changed(settings, {name: text}), name)  # which says what is wrong
