"""`fuserec update`."""

from pathlib import Path
from typing import TYPE_CHECKING

import fuserec
from fuserec.cli.fitting import Destination, RunOptions, is_first_process, save, writing_model
from fuserec.cli.flags import Flag
from fuserec.cli.queries import Model, check_exists, checkpoint_folder
from fuserec.cli.reading import Data, ReadOptions, read_later
from fuserec.errors import FuserecError
from fuserec.registry import named

if TYPE_CHECKING:
    from fuserec.ranking import Recommender


def update(
    model: Model,
    data: Data = [],  # noqa: B006 - it is never changed
    /,
    *,
    output: Destination,
    kind: str | None = None,
    accept_new_ids: Flag = False,
    run: RunOptions = RunOptions(),
    options: ReadOptions = ReadOptions(),
) -> None:
    """Go on training a saved model with new interactions. The output may be the model itself.

    DATA is read as the model's own log was, except where a flag says otherwise. With --items and no DATA,
    items are added or changed with no training.

    Args:
        kind: For a model defined outside fuserec, its module:Class.
        accept_new_ids: Take the ids as they are, even if the columns seem swapped or leading zeros changed.
    """
    if not data and options.items is None:
        raise FuserecError("Give the new events as DATA, or a catalogue with --items.")
    if kind is not None:
        named(kind)
    check_exists(model)
    with writing_model(output, [*data, *options.files()]):
        old = fuserec.load(model)
        day = read_later(data, options, old.data)
        new = fuserec.update(
            old, day, accept_new_ids=accept_new_ids, checkpoints=checkpoint_folder(output), **vars(run)
        )
        if new is not old:
            save(new, output)
        elif is_first_process():
            _keep(old, model, output)


def _keep(rec: "Recommender", model: Path, output: Path) -> None:
    """The model's own file is left alone, so that no server reloads it and no backup copies it."""
    print(f"Nothing new to learn, so {model} is unchanged.")
    if not output.samefile(model):
        rec.save(output)
        print(f"Saved the same model to {output}")
