"""`fuserec train`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fuserec.cli.fitting import NAMES, Destination, RunOptions, SettingFlags, build, fit_and_save
from fuserec.cli.reading import Data, ReadOptions, read_data


def train(
    data: Data,
    /,
    *,
    output: Destination,
    model: Annotated[str | None, Parameter(help=f"{NAMES}, or module:Class. By default, auto.")] = None,
    settings: Annotated[Path | None, Parameter(help="A settings file, such as `tune` writes.")] = None,
    flags: SettingFlags = SettingFlags(),
    run: RunOptions = RunOptions(),
    options: ReadOptions = ReadOptions(),
) -> None:
    """Train a model and save it."""
    chosen = build(model, settings, flags)
    fit_and_save(lambda **run: chosen.fit(read_data(data, options), **run), output, run)
