"""What the commands that use a saved model share."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fuserec.cli.flags import OUTPUT
from fuserec.cli.inputs import protect
from fuserec.errors import FuserecError

Model = Annotated[Path, Parameter(help="The folder of a saved model.")]
Count = Annotated[int, Parameter(name="-k", help="How many to list.")]
Output = Annotated[
    Path | None,
    OUTPUT,
    Parameter(help="A .csv, .parquet or .jsonl file. By default, standard output."),
]
Recall = Annotated[
    float | None,
    Parameter(
        help="For millions of items: search an index that finds this share of the exact top 10, as 0.95."
    ),
]
IdList = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]


def model_file(folder: Path) -> Path:
    """The one file in a model's `folder` that is the model. The user may keep others there."""
    from fuserec.files import MODEL_FILE

    return folder / MODEL_FILE


def checkpoint_folder(folder: Path) -> Path:
    """Where a fit that is to be saved in `folder` keeps its checkpoints. Saving removes them."""
    from fuserec.files import CHECKPOINTS

    return folder / CHECKPOINTS


def check_exists(model: Path) -> None:
    """Refuse a `model` that is not there, before taking its lock would make the folder."""
    if not model.exists():
        raise FuserecError(f"No model at {model}: there is no such folder.")


def check_output(output: Path | None, model: Path, *inputs: Path | None) -> None:
    """Refuse a query's output before any work, if it is an input or cannot be written.

    Args:
        output: The file for the results, or None for standard output.
        model: The model's folder.
        *inputs: Whatever else the query reads.
    """
    from fuserec.io import results

    if output is not None:
        results.check_destination(output)
        protect([model_file(model), *inputs], [output])


def tell(message: object) -> None:
    """Print `message` on standard error, as one line that a terminal will not act on."""
    from fuserec.io.escaping import printable

    print(printable(str(message)), file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show the library's warnings as messages, with no file name or source line."""
    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = lambda message, *_, **__: tell(message)
        yield
