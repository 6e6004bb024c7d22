"""What the commands that use a saved model share."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Model = Annotated[Path, Parameter(help="The folder of a saved model.")]
Count = Annotated[int, Parameter(name="-k", help="How many to list.")]
Output = Annotated[
    Path | None,
    Parameter(name=("-o", "--output"), help="A .csv, .parquet or .jsonl file. By default, standard output."),
]
Recall = Annotated[
    float | None,
    Parameter(
        help="For millions of items: search an index that finds this share of the exact top 10, as 0.95."
    ),
]
Flag = Annotated[bool, Parameter(negative=())]
IdList = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]


def tell(message: object) -> None:
    from fuserec.io.escaping import printable

    print(printable(str(message)), file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show the library's warnings as messages, with no file name or source line."""
    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = lambda message, *_, **__: tell(message)
        yield
