"""`fuserec update`."""

from typing import Annotated

from cyclopts import Parameter

import fuserec
from fuserec.cli.fitting import Destination, RunOptions, fit_and_save
from fuserec.cli.queries import Model
from fuserec.cli.reading import Data, ReadOptions, read_data
from fuserec.models import named


def update(
    model: Model,
    data: Data,
    /,
    *,
    output: Destination,
    kind: Annotated[
        str | None, Parameter(help="For a model defined outside fuserec, its module:Class.")
    ] = None,
    run: RunOptions = RunOptions(),
    options: ReadOptions = ReadOptions(),
) -> None:
    """Go on training a saved model with new interactions. The output may be the model itself."""
    if kind is not None:
        named(kind)
    fit_and_save(
        lambda **run: fuserec.update(fuserec.load(model), read_data(data, options), **run), output, run
    )
