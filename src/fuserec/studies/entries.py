"""What is compared: a model, its label, and the way in which its epoch is chosen."""

from __future__ import annotations

import hashlib
import inspect
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args

import pyarrow as pa

from fuserec import registry
from fuserec.data import Catalogue, Interactions
from fuserec.errors import FuserecError
from fuserec.models import Model, Trained
from fuserec.selection.blend import Blend
from fuserec.settings import Values

ChooseEpoch = Literal["fixed", "validation", "test"]
Models = str | Model | Iterable[str | Model] | Mapping[str, str | Model]
MOST_EPOCHS = 1000
ON_TEST = " (epoch chosen on test)"


@dataclass(frozen=True)
class Entry:
    """One row of a study."""

    label: str
    model: Model
    choose_epoch: ChooseEpoch = "fixed"
    group: str = ""
    """Rows are tested against the first of their group."""
    value: float | None = None
    """In a sensitivity study, that of the setting which the group is named for."""

    def __post_init__(self) -> None:
        if self.choose_epoch not in get_args(ChooseEpoch):
            raise FuserecError(f"choose_epoch must be fixed, validation or test, not {self.choose_epoch!r}.")
        if self.choose_epoch == "test" and self.model.preset is None and isinstance(self.model, Trained):
            raise FuserecError(f"Choosing the epoch of {self.label} on test needs a preset, such as paper.")

    @property
    def epoch_chosen(self) -> str:
        """With no preset a model validates itself ("default"), which chooses more than the epoch."""
        if self.model.preset is None:
            return "default"
        return self.choose_epoch if isinstance(self.model, Trained) else "fixed"

    @property
    def shown(self) -> str:
        return self.label + ON_TEST * (self.epoch_chosen == "test")

    def log(self, train: Interactions) -> Interactions:
        """The training log, less its catalogue unless this model learns from one."""
        return train.warm if self.model.learnable(train).catalogue is None else train

    def ready(self, train: Interactions) -> Model:
        """The model to fit. A search for the epoch lifts the preset's limit, unless the rate decays to it."""
        if self.epoch_chosen == "default":
            return self.model
        model = self.model.resolved(train)
        lift = isinstance(model, Trained) and not model.cooldown and self.epoch_chosen != "fixed"
        return (
            model.with_settings(epochs=MOST_EPOCHS)
            if lift and "epochs" not in self.model.model_fields_set
            else model
        )

    def identity(self, train: Interactions) -> dict[str, Any]:
        """Equal for entries that would give the same result, however they were written."""
        train = self.log(train)
        kind, model = type(self.model), self.ready(train)
        name = kind.name
        if not kind.__module__.startswith("fuserec."):
            name = f"{kind.__module__}:{kind.__qualname__}"
            with suppress(OSError, TypeError):  # so that an edited method runs again
                name += inspect.getsource(kind)
        given = sorted(model.model_fields_set - {"preset"}) if model.preset is None else None
        settings = model.resolved(train).model_dump(mode="json")
        identity = {"model": name, "settings": settings, "given": given, "epoch_chosen": self.epoch_chosen}
        return identity if train.catalogue is None else identity | {"catalogue": _digest(train.catalogue)}


def _digest(catalogue: Catalogue) -> str:
    kinds = [f"{name} {column.kind}" for name, column in catalogue.columns.items()]
    values = [column.values for column in catalogue.columns.values()]
    return hashlib.sha256(
        pa.record_batch([catalogue.ids.text, *values], ["", *kinds]).serialize()
    ).hexdigest()


def entries(asked: Models, preset: str | None, choose_epoch: ChooseEpoch, common: Values) -> list[Entry]:
    """A model's own settings win over `common`, which go to the models that have them, and the preset."""
    if preset not in (None, "paper", "fast"):
        raise FuserecError(f"The preset must be paper or fast, not {preset!r}.")
    found, unused = [], set(common)
    for label, kind, own in _parse(asked):
        shared = {name: value for name, value in common.items() if name in kind.model_fields}
        nearest = next((one for one in (preset, "paper") if preset and one in kind.presets), None)
        values: dict[str, Any] = {"preset": nearest} | shared | own
        if values["preset"] == "none":
            values["preset"] = None
        if values["preset"] is None and kind.model_fields["blend"].default is None:
            values.setdefault("blend", Blend())  # the help that the trained models get with no preset
        label, way = values.pop("label", label), values.pop("choose_epoch", choose_epoch)
        found.append(Entry(label, kind(**values), way))
        unused -= set(shared)
    if unused:
        raise FuserecError(f"None of these models has a setting {min(unused)!r}.")
    return found


def check_labels(labels: list[str]) -> None:
    """Refuse a table with no row, or with two rows of one label."""
    if not labels:
        raise FuserecError("Name at least one model.")
    if repeated := [label for label in labels if labels.count(label) > 1]:
        raise FuserecError(f"{repeated[0]} is named twice. Drop one, or give it another label.")


def assignments(text: str) -> dict[str, str]:
    """From `a=1,b=2`. The settings themselves turn text into numbers."""
    pairs = [piece.strip().partition("=") for piece in text.split(",")]
    if not all(name and value for name, _, value in pairs):
        raise FuserecError(f"Write settings as name=value,name=value, not {text!r}.")
    return {name: value for name, _, value in pairs}


def _parse(asked: Models) -> Iterable[tuple[str, type[Model], dict[str, Any]]]:
    if isinstance(asked, Mapping):
        for label, one in asked.items():
            yield from ((str(label), kind, own) for _, kind, own in _parse(one))
        return
    for one in [asked] if isinstance(asked, str | Model) else asked:
        if isinstance(one, Model):
            own = {name: getattr(one, name) for name in sorted(one.model_fields_set)}
            listed = ",".join(f"{name}={value}" for name, value in own.items())
            yield f"{one.name}:{listed}".removesuffix(":"), type(one), own
        elif isinstance(one, str):
            # A comma starts another model unless a setting follows it.
            for spec in filter(None, map(str.strip, re.split(r",(?!\s*\w+=)", one))):
                name, *settings = re.split(r":(?=\w+=)", spec, maxsplit=1)
                if "." in name and os.path.isfile(name):  # noqa: PTH113 - Path's way can raise
                    raise FuserecError(f"{name} is a file. Give another system's lists with --lists.")
                yield spec, registry.named(name), assignments(settings[0]) if settings else {}
        else:
            raise FuserecError(f"A model is a name or an object such as HFGCL(), not {one!r}.")
