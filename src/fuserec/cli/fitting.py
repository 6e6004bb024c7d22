"""What the commands that fit models share: a flag for every setting, the run's options and the saving."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from cyclopts import Parameter

from fuserec import registry
from fuserec.cli.flags import KERNELS, OUTPUT, Device, Flag, given
from fuserec.cli.inputs import protect
from fuserec.cli.queries import checkpoint_folder, model_file
from fuserec.cli.summary import summary
from fuserec.errors import FuserecError
from fuserec.models import Model
from fuserec.settings import Settings
from fuserec.training.run import Kernels, rank_and_size

if TYPE_CHECKING:
    from fuserec.ranking import Recommender

Destination = Annotated[Path, OUTPUT, Parameter(help="The folder to save the model in.")]
ModelName = Annotated[
    str | None, Parameter(help=f"{', '.join(sorted(registry.models()))}, or module:Class. By default, auto.")
]


def _models_with(setting: str) -> list[type[Model]]:
    return [kind for kind in registry.models().values() if setting in kind.model_fields]


def _help(setting: str) -> str:
    """Its description, and the few models that have it or the value that most of them use."""
    owners = _models_with(setting)
    text = " ".join((owners[0].model_fields[setting].description or "").split())
    if len(owners) <= 3:
        return f"{text} ({', '.join(owner.name for owner in owners)})"
    usual, count = Counter(owner.model_fields[setting].default for owner in owners).most_common(1)[0]
    if setting != "preset" and count > len(owners) / 2:
        return f"{text} Most papers use {usual}."
    return text


def _flags() -> type:
    """One optional field for each setting of any model."""
    declared = [field for kind in registry.models().values() for field in kind.model_fields.items()]
    nested = {name for name, field in declared if isinstance(field.default, Settings)}  # for a settings file
    settings = [name for name, _ in declared if name not in nested]
    fields = []
    for name in dict.fromkeys(settings):
        field = _models_with(name)[0].model_fields[name]
        negative = f"--no-{name}" if field.annotation is bool else ()
        flag = Annotated[field.annotation | None, Parameter(help=_help(name), negative=negative)]  # type: ignore[name-defined]
        fields.append((name, flag, dataclasses.field(default=None)))
    flags = dataclasses.make_dataclass("SettingFlags", fields, frozen=True, kw_only=True)
    flags.__module__ = __name__  # cyclopts does not look inside a class of the standard library
    return Parameter(name="*", group="Settings")(flags)


if TYPE_CHECKING:

    class SettingFlags: ...

else:
    SettingFlags = _flags()


class _SettingsFile(TypedDict):
    model: str
    settings: dict[str, Any]


def build(name: str | None, file: Path | None, flags: SettingFlags) -> Model:
    """The model that the user described.

    Args:
        name: What --model gave. By default the file's model, or else auto.
        file: A settings file.
        flags: Settings that override the file's.
    """
    saved = _SettingsFile(model=name or "auto", settings={}) if file is None else _read_settings(file)
    if name is None and ":" in saved["model"]:  # a file alone never makes us import code
        raise FuserecError(f"{file} is for an outside model: add --model {saved['model']} to load it.")
    kind: type[Model] = registry.named(name or saved["model"])
    if saved["model"] not in (name, kind.name):
        raise FuserecError(f"{file} holds settings for {saved['model']}, not for {name}.")
    for flag in given(flags):
        if flag not in kind.model_fields:
            owners = ", ".join(owner.name for owner in _models_with(flag))
            raise FuserecError(
                f"{kind.name} has no --{flag.replace('_', '-')}. Use it with --model {owners}."
            )
    return kind(**saved["settings"] | given(flags))


def _read_settings(file: Path) -> _SettingsFile:
    try:
        content = json.loads(file.read_bytes())
    except ValueError as error:
        raise FuserecError(f"{file} is not JSON: {error}.") from None
    match content:
        case {"model": str(model), "settings": dict(settings)}:
            return _SettingsFile(model=model, settings=settings)
    raise FuserecError(f'{file} must hold {{"model": NAME, "settings": {{...}}}}.')


@Parameter(name="*", group="Running")
@dataclasses.dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How to run a fit.

    Args:
        seed: Fixes every random choice. On a CPU the same seed gives the same model.
        resume: Go on from the last checkpoint of a run that was stopped.
        checkpoint_seconds: The time between checkpoints.
    """

    seed: int = 0
    device: Device = "auto"
    kernels: Annotated[Kernels, KERNELS] = "tuned"
    resume: Flag = False
    checkpoint_seconds: float = 60.0


def is_first_process() -> bool:
    """Of the processes that torchrun starts, only the first locks, saves and prints."""
    rank, _ = rank_and_size()
    return rank == 0


@contextmanager
def writing_model(output: Path, inputs: Iterable[Path | None]) -> Iterator[None]:
    """Check a model's destination, and hold its lock for all of a command's work.

    Args:
        output: The model's folder.
        inputs: What the command reads, other than a model.
    """
    from fuserec import files

    files.check_model_folder(output)
    protect(inputs, [model_file(output), checkpoint_folder(output)])
    with files.lock(output) if is_first_process() else nullcontext():
        yield


def save(rec: "Recommender", output: Path) -> None:
    """Save `rec` in the folder `output`, and describe it."""
    if is_first_process():
        rec.save(output)
        print(summary(rec))
        print(f"Saved to {output}")
