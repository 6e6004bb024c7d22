"""What the commands that fit models share: a flag for every setting, the run's options and the summary."""

import dataclasses
import json
import shutil
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from fuserec import models
from fuserec.cli.summary import summary
from fuserec.errors import FuserecError
from fuserec.training.run import Kernels, rank_and_size

if TYPE_CHECKING:
    from fuserec.ranking import Recommender

NAMES = ", ".join(sorted(models.MODELS))
NOT_FLAGS = {"blend", "walk", "ridge", "hfgcl"}  # nested settings, which a settings file can give
Destination = Annotated[Path, Parameter(name=("-o", "--output"), help="The folder to save the model in.")]


def _flags() -> type:
    """One optional field for each setting of any model, with help that says which models have it."""
    fields, kinds = [], list(models.MODELS.values())
    for name in dict.fromkeys(name for kind in kinds for name in kind.model_fields if name not in NOT_FLAGS):
        owners = [kind for kind in kinds if name in kind.model_fields]
        field = owners[0].model_fields[name]
        text = " ".join((field.description or "").split())
        if len(owners) <= 3:
            text += f" ({', '.join(owner.name for owner in owners)})"
        elif name != "preset" and (
            usual := Counter(k.model_fields[name].default for k in owners).most_common(1)
        ):
            text += f" Most papers use {usual[0][0]}." if usual[0][1] > len(owners) / 2 else ""
        flag = Annotated[field.annotation | None, Parameter(help=text, negative=())]  # type: ignore[name-defined]
        fields.append((name, flag, dataclasses.field(default=None)))
    flags = dataclasses.make_dataclass("SettingFlags", fields, frozen=True, kw_only=True)
    flags.__module__ = __name__  # cyclopts does not look inside a class of the standard library
    return Parameter(name="*", group="Settings")(flags)


if TYPE_CHECKING:

    class SettingFlags: ...

else:
    SettingFlags = _flags()


def given(flags: SettingFlags) -> dict[str, Any]:
    return {name: value for name, value in vars(flags).items() if value is not None}


def build(name: str | None, file: Path | None, flags: SettingFlags) -> models.Model:
    """The model that a name, a settings file and flags describe. Flags override the file."""
    saved: Any = {}
    if file is not None:
        try:
            saved = json.loads(file.read_bytes())
        except ValueError as error:
            raise FuserecError(f"{file} is not JSON: {error}.") from None
        shape = {"model": str, "settings": dict}
        if not isinstance(saved, dict) or not all(
            isinstance(saved.get(k), kind) for k, kind in shape.items()
        ):
            raise FuserecError(f'{file} must hold {{"model": NAME, "settings": {{...}}}}.')
        if name is None and ":" in saved["model"]:  # a file alone never makes us import code
            raise FuserecError(f"{file} is for an outside model: add --model {saved['model']} to load it.")
    kind = models.named(name or saved.get("model", "auto"))
    if saved and saved["model"] not in (name, kind.name):
        raise FuserecError(f"{file} holds settings for {saved['model']}, not for {name}.")
    for flag in given(flags).keys() - kind.model_fields.keys():
        owners = ", ".join(name for name, other in models.MODELS.items() if flag in other.model_fields)
        raise FuserecError(f"{kind.name} has no --{flag.replace('_', '-')}. Use it with --model {owners}.")
    return kind(**saved.get("settings", {}) | given(flags))


@Parameter(name="*", group="Running")
@dataclasses.dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How to run a fit.

    Args:
        seed: Fixes every random choice. On a CPU the same seed gives the same model.
        device: cpu, cuda, cuda:1 and so on, or auto for a GPU if there is one.
        kernels: tuned, float32 (tuned, with no bfloat16) or plain (ordinary PyTorch).
        resume: Go on from the last checkpoint of a run that was stopped.
        checkpoint_seconds: The time between checkpoints.
    """

    seed: int = 0
    device: str = "auto"
    kernels: Kernels = "tuned"
    resume: Annotated[bool, Parameter(negative=())] = False
    checkpoint_seconds: float = 60.0


def fit_and_save(fit: Callable[..., "Recommender"], output: Path, options: RunOptions) -> None:
    """Checkpoints lie beside the model until it is saved. Of several processes, the first saves it."""
    from fuserec.ranking.storage import check_destination

    check_destination(output)
    checkpoints = output.resolve().with_name(f".{output.resolve().name}.checkpoints")
    rec = fit(checkpoints=checkpoints, **vars(options))
    if rank_and_size()[0] == 0:
        rec.save(output)
        shutil.rmtree(checkpoints, ignore_errors=True)
        print(summary(rec), f"Saved to {output}", sep="\n")
