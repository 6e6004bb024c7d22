"""`fuserec train`."""

from pathlib import Path

from fuserec.cli.fitting import (
    Destination,
    ModelName,
    RunOptions,
    SettingFlags,
    build,
    save,
    writing_model,
)
from fuserec.cli.queries import checkpoint_folder
from fuserec.cli.reading import Data, ReadOptions, read_data


def train(
    data: Data,
    /,
    *,
    output: Destination,
    model: ModelName = None,
    settings: Path | None = None,
    flags: SettingFlags = SettingFlags(),
    run: RunOptions = RunOptions(),
    options: ReadOptions = ReadOptions(),
) -> None:
    """Train a model and save it.

    Args:
        settings: A settings file, such as `tune` writes.
    """
    chosen = build(model, settings, flags)
    with writing_model(output, [*data, *options.files(), settings]):
        rec = chosen.fit(read_data(data, options), checkpoints=checkpoint_folder(output), **vars(run))
        save(rec, output)
