"""What the commands that read a log share: DATA, its options and the account of what was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import fuserec
from fuserec import progress
from fuserec.io import options as library

if TYPE_CHECKING:
    from fuserec.data import Interactions

Data = Annotated[
    list[Path],
    Parameter(help="The log: one or more files, a folder of parts, or - for standard input.", negative=()),
]


@Parameter(name="*", group="Reading the log", negative_none=())
@dataclass(frozen=True, kw_only=True)
class ReadOptions(library.ReadOptions):
    __doc__ = library.ReadOptions.__doc__


def read_data(paths: Sequence[Path] | Path, options: ReadOptions) -> "Interactions":
    """Read a log, and say on standard error what was detected and what was dropped."""
    from fuserec.io.escaping import printable

    data: Interactions = fuserec.read(paths, **vars(options))
    dropped = [
        f"Dropped {count:,} row{'s' * (count != 1)}: {reason}" for reason, count in data.dropped.items()
    ]
    for line in (*data.notes, *dropped):
        progress.say(printable(line))
    return data
